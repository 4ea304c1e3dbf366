//! Debug information for MIR that was read from text: the text is the source.

use crate::debug::{EntityInfo, Kind, Location, RoutineInfo, ScopeInfo};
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
        let name = module.symbols[definition.symbol].name.clone();
        let line = line_of(definition.position);
        let function = EntityInfo::new(Kind::Function { slot: None }, name);
        let entity = module.debug.entities.push(function);
        let routine = module.debug.routines.push(RoutineInfo { file, line, entity });
        let scope = func.debug.scopes.push(ScopeInfo::Function(routine));
        for location in func.locations.iter_mut() {
            let line = line_of(location.position);
            location.source = Some(Location { file, line, column: 0, scope });
        }
    }
}
