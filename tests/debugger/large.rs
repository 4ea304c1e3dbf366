//! Functions whose variables would take quadratic room, if nothing limited that.

use std::fmt::Write;
use std::path::Path;
use std::process::Command;

use legato_testing::suite::output;

use crate::{DWARFDUMP, LEGATO};

const MAX_OBJECT_BYTES: u64 = 16 << 20;

/// The function is `!4`, with the location `!6`. `!7` is a word, and `!8` an array of 500.
const METADATA: &str = r#"
!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2, !3}
!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, isOptimized: true, emissionKind: FullDebug)
!1 = !DIFile(filename: "large.c", directory: "")
!2 = !{i32 7, !"Dwarf Version", i32 5}
!3 = !{i32 2, !"Debug Info Version", i32 3}
!4 = distinct !DISubprogram(name: "f", scope: !1, file: !1, line: 1, type: !5, spFlags: DISPFlagDefinition, unit: !0)
!5 = !DISubroutineType(types: !{null})
!6 = !DILocation(line: 2, scope: !4)
!7 = !DIBasicType(name: "long", size: 64, encoding: DW_ATE_signed)
!8 = !DICompositeType(tag: DW_TAG_array_type, baseType: !7, size: 32000, elements: !{!DISubrange(count: 500)})
"#;

struct Input {
    body: String,
    nodes: Vec<String>,
}

impl Input {
    const FIRST_NODE: usize = 10;

    fn new() -> Input {
        Input { body: String::new(), nodes: Vec::new() }
    }

    fn line(&mut self, line: impl AsRef<str>) {
        writeln!(self.body, "  {}", line.as_ref()).unwrap();
    }

    fn node(&mut self, text: String) -> String {
        self.nodes.push(text);
        format!("!{}", Input::FIRST_NODE + self.nodes.len() - 1)
    }

    fn variable(&mut self, scope: &str, ty: &str) -> String {
        let name = format!("v{}", self.nodes.len());
        self.node(format!("!DILocalVariable(name: \"{name}\", scope: {scope}, type: {ty})"))
    }

    /// Compiles it, checks the size of the object, and shows that to `inspect`.
    fn compile(self, inspect: impl FnOnce(&Path)) {
        let mut text = String::from("@sink = global i64 0\ndeclare void @use(ptr)\n");
        let body = self.body;
        writeln!(text, "define void @f() !dbg !4 {{\n{body}  ret void, !dbg !6\n}}{METADATA}")
            .unwrap();
        for (node, number) in self.nodes.iter().zip(Input::FIRST_NODE..) {
            writeln!(text, "!{number} = {node}").unwrap();
        }
        let folder = tempfile::tempdir().unwrap();
        let source = folder.path().join("large.ll");
        let object = folder.path().join("large.o");
        std::fs::write(&source, text).unwrap();
        output(
            Command::new(LEGATO).args(["compile", "-g", "-O2"]).arg(source).arg("-o").arg(&object),
        );
        let size = object.metadata().unwrap().len();
        assert!(size < MAX_OBJECT_BYTES, "the object has {size} bytes");
        inspect(&object);
    }
}

/// Each dead store changes what is known of every variable.
pub fn many_variables_in_one_slot() {
    let mut input = Input::new();
    input.line("%slot = alloca [500 x i64]");
    for _ in 0..2000 {
        let variable = input.variable("!4", "!8");
        input.line(format!("#dbg_declare(ptr %slot, {variable}, !DIExpression(), !6)"));
    }
    for index in 0..500 {
        input.line(format!("%p{index} = getelementptr i64, ptr %slot, i64 {index}"));
        input.line(format!("store i64 1, ptr %p{index}, !dbg !6"));
        input.line(format!("store i64 2, ptr %p{index}, !dbg !6"));
        input.line("call void @use(ptr %slot), !dbg !6");
    }
    input.compile(|_| {});
}

/// The code goes back and forth between the outermost scope and ever deeper ones.
pub fn deep_scopes() {
    let mut input = Input::new();
    let mut scope = String::from("!4");
    for depth in 0..3000 {
        scope = input.node(format!("distinct !DILexicalBlock(scope: {scope}, file: !1)"));
        let variable = input.variable(&scope, "!7");
        let location = input.node(format!("!DILocation(line: 3, scope: {scope})"));
        input.line(format!("#dbg_value(i64 {depth}, {variable}, !DIExpression(), {location})"));
        input.line(format!("store volatile i64 1, ptr @sink, !dbg {location}"));
        input.line("store volatile i64 2, ptr @sink, !dbg !6");
    }
    input.compile(|_| {});
}

/// A variable that has been cut into many fragments keeps changing as a whole. Only that one is given up.
pub fn many_fragments() {
    let mut input = Input::new();
    let array = input.variable("!4", "!8");
    let word = input.variable("!4", "!7");
    input.line(format!("#dbg_value(i64 7, {word}, !DIExpression(), !6)"));
    for index in 0..500 {
        let fragment = format!("DW_OP_LLVM_fragment, {}, 64", 64 * index);
        input.line(format!("#dbg_value(i64 {index}, {array}, !DIExpression({fragment}), !6)"));
    }
    for index in 0..5000 {
        input.line("store volatile i64 1, ptr @sink, !dbg !6");
        input.line(format!("#dbg_value(i64 {index}, {array}, !DIExpression(), !6)"));
    }
    input.compile(|object| {
        let dump = output(Command::new(DWARFDUMP).arg(object));
        assert_eq!(dump.matches("DW_AT_location").count(), 1, "{dump}");
        assert!(dump.contains("DW_OP_lit7"), "{dump}");
    });
}
