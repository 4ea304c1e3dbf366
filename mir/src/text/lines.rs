//! Debug information for MIR that was read from text: the text is the source.

use crate::debug::{Location, RoutineInfo, ScopeInfo};
use crate::{Position, Program};

/// Lets a debugger step through `text`, from which `program` was parsed and which lies at `path`.
pub fn describe_lines(program: &mut Program, path: &str, text: &str) {
    let starts: Vec<usize> =
        [0].into_iter().chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect();
    let line_of = |position: Position| {
        starts.partition_point(|&start| Some(start) <= position.offset()) as u32
    };
    let module = &mut program.module;
    let file = module.debug.files.push(path.into());
    for (definition, func) in module.functions.iter().zip(&mut program.bodies) {
        let (name, line) =
            (module.symbols[definition.symbol].name.clone(), line_of(definition.position));
        let routine = module.debug.routines.push(RoutineInfo {
            name,
            linkage_name: None,
            file,
            line,
            result: None,
        });
        let scope = func.debug.scopes.push(ScopeInfo::Function(routine));
        let positions =
            func.layout().flat_map(|block| func.insts(block)).map(|inst| func[inst].position);
        let locate =
            |position| (position, Location { file, line: line_of(position), column: 0, scope });
        func.debug.locations = positions.map(locate).collect();
        func.debug.locations.sort_by_key(|&(position, _)| position);
    }
}
