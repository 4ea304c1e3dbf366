//! Carries a plan out in memory.
//!
//! Variables are written in place. Code and constants are put together in buffers, since their
//! memory cannot be written directly. Fields are filled in two steps: first those that depend on the
//! module alone, and later, under the linker's lock, those that depend on other modules.

use std::alloc::Layout;
use std::io;
use std::ops::Range;
use std::sync::Arc;

use crate::error::{Error, Result};
use crate::memory::{Allocation, Frame, GRANULE, Segment, Segments};
use crate::plan::{Destination, Patch, Place, Plan, ThreadLocal, UNWIND_TABLE, function_entries};
use crate::runtime::{Handle, Startup, Variable};

pub(crate) struct Image<'a> {
    pub plan: &'a Plan<'a>,
    pub memory: Allocation,
    pub thread_locals: Vec<Arc<Variable>>,
    /// Only a module that has a use for it has one.
    pub handle: Option<Arc<Handle>>,
    /// The offset of each section in its segment.
    offsets: Vec<usize>,
    code: Vec<u8>,
    constants: Vec<u8>,
}

/// Sets the offset of each section, and gives what each segment needs.
fn lay_out(plan: &Plan, offsets: &mut [usize]) -> Option<Segments<Layout>> {
    let mut layouts = [Layout::new::<()>(); _];
    // The unwind table comes last, so that the code is in one piece.
    let sections = plan.sections.all.iter().enumerate();
    let is_table = |&(index, _): &(usize, _)| plan.unwind_table == Some(index);
    for (index, section) in
        sections.clone().filter(|it| !is_table(it)).chain(sections.filter(is_table))
    {
        let layout = Layout::from_size_align(section.size as usize, section.align as usize).ok()?;
        let segment = &mut layouts[section.segment as usize];
        (*segment, offsets[index]) = segment.extend(layout).ok()?;
    }
    Some(layouts)
}

impl<'a> Image<'a> {
    /// Takes memory for `plan`, and fills in all that does not depend on other modules.
    pub fn new(plan: &'a Plan<'a>) -> Result<Self> {
        let out_of_memory = || io::Error::from(io::ErrorKind::OutOfMemory);
        let mut offsets = vec![0; plan.sections.all.len()];
        let [code, constants, variables] = lay_out(plan, &mut offsets).ok_or_else(out_of_memory)?;
        let code_room = code.size().max(plan.frame_count * GRANULE);
        let code_room =
            Layout::from_size_align(code_room, code.align()).map_err(|_| out_of_memory())?;
        let mut image = Image {
            plan,
            memory: Allocation::new(plan.isa, [code_room, constants, variables])?,
            thread_locals: Vec::new(),
            handle: None,
            offsets,
            code: vec![0; code.size()],
            constants: vec![0; constants.size()],
        };
        for (place, bytes) in &plan.sections.contents {
            image.bytes_at(*place)[..bytes.len()].copy_from_slice(bytes);
        }
        image.add_thread_locals()?;
        for patch in &plan.sections.patches {
            if patch.destination == Destination::Handle {
                image.handle.get_or_insert_with(Handle::new);
            }
            if let Some(address) = image.own_address(patch.destination) {
                image.apply(patch, address)?;
            }
        }
        Ok(image)
    }

    #[expect(unsafe_code, reason = "a thread-local variable reads its initial value from memory")]
    fn add_thread_locals(&mut self) -> Result<()> {
        for variable in &self.plan.thread_locals {
            let variable = match *variable {
                ThreadLocal::Variable { size, align, image } => {
                    let layout = Layout::from_size_align(size.max(1) as usize, align as usize);
                    let image = image.filter(|_| size > 0).map(|place| self.address(place));
                    // SAFETY: the image has this size, and is freed only with the variable.
                    unsafe { Variable::new(layout.map_err(io::Error::other)?, image) }
                }
                ThreadLocal::Alias { target, offset } => {
                    Variable::alias(self.thread_locals[target].clone(), offset)
                }
            };
            self.thread_locals.push(variable);
        }
        Ok(())
    }

    fn segment(&self, place: Place) -> Segment {
        self.plan.sections.all[place.section].segment
    }

    fn offset(&self, place: Place) -> usize {
        self.offsets[place.section].wrapping_add(place.offset as usize)
    }

    pub fn address(&self, place: Place) -> usize {
        self.memory.block(self.segment(place)).start.wrapping_add(self.offset(place))
    }

    /// The address of `destination`, unless that depends on other modules.
    pub fn own_address(&self, destination: Destination) -> Option<usize> {
        match destination {
            Destination::Inside(place) => Some(self.address(place)),
            Destination::ThreadLocal(index) => {
                Some(Arc::as_ptr(&self.thread_locals[index]).expose_provenance())
            }
            Destination::Handle => Some(Arc::as_ptr(self.handle.as_ref()?).expose_provenance()),
            Destination::Absolute(address) => Some(address as usize),
            Destination::Shared(_) | Destination::Import(_) => None,
        }
    }

    /// The bytes from `place` on.
    pub fn bytes_at(&mut self, place: Place) -> &mut [u8] {
        let offset = self.offset(place);
        let all = match self.segment(place) {
            Segment::Code => &mut self.code,
            Segment::Constants => &mut self.constants,
            Segment::Variables => self.memory.variables(),
        };
        &mut all[offset..]
    }

    /// Fills in the remaining fields. `find` gives the addresses that [`Image::own_address`] lacks.
    pub fn link(&mut self, find: impl Fn(Destination) -> Option<usize>) -> Result<()> {
        for patch in &self.plan.sections.patches {
            if let Some(address) = find(patch.destination) {
                self.apply(patch, address)?;
            }
        }
        Ok(())
    }

    fn apply(&mut self, patch: &Patch, address: usize) -> Result<()> {
        let fill = self.plan.isa.linking.patch;
        let place = self.address(patch.place) as u64;
        let stub = patch.stub.map(|stub| self.address(stub));
        let bytes = self.bytes_at(patch.place);
        let mut aim_at = |address: usize| {
            fill(patch.field, bytes, (address as u64).wrapping_add_signed(patch.addend), place)
        };
        match aim_at(address).or_else(|| aim_at(stub?)) {
            Some(()) => Ok(()),
            None => Err(Error::Unsupported(self.out_of_reach(patch.destination))),
        }
    }

    #[cold]
    fn out_of_reach(&self, destination: Destination) -> String {
        let plan = self.plan;
        let name = match destination {
            Destination::Import(import) => import.name,
            Destination::Shared(index) => plan.exports[index].name,
            Destination::Inside(place) => {
                let export = plan.exports.iter().find(|export| export.body == destination);
                export.map_or(plan.sections.all[place.section].name, |export| export.name)
            }
            Destination::Handle => crate::runtime::DSO_HANDLE,
            Destination::Absolute(address) => {
                return format!("code in memory cannot reach the address {address:#x}");
            }
            Destination::ThreadLocal(_) => unreachable!("only a whole address refers to one"),
        };
        format!("code in memory cannot reach the symbol {name:?}")
    }

    /// Where the unwind table lies in the code. It is empty if there is none.
    pub fn unwind_range(&self) -> Range<usize> {
        let start = self.plan.unwind_table.map_or(self.code.len(), |section| self.offsets[section]);
        start..self.code.len()
    }

    pub fn unwind_table(&self) -> &[u8] {
        &self.code[self.unwind_range()]
    }

    /// The functions that the unwind table describes, in order.
    fn frames(&self) -> Result<Vec<Frame>> {
        /// Where an entry has the distance to its function.
        const FUNCTION_FIELD: usize = 8;
        let code = self.memory.block(Segment::Code);
        let table = self.unwind_table();
        let read = |offset: usize| {
            let entry = code.start + self.unwind_range().start + offset;
            let distance =
                i32::from_le_bytes(*table.get(offset + FUNCTION_FIELD..)?.first_chunk()?);
            let function = (entry + FUNCTION_FIELD).wrapping_add_signed(distance as isize);
            code.contains(&function).then_some(Frame { function, entry })
        };
        let frames: Option<Vec<Frame>> = function_entries(table).map(read).collect();
        let mut frames =
            frames.filter(|it| it.len() == self.plan.frame_count).ok_or_else(|| {
                Error::unsupported(format!("the assembly's `{UNWIND_TABLE}` has an unusual entry"))
            })?;
        frames.sort_unstable();
        Ok(frames)
    }

    /// Puts the code and the constants in their places, and lets unwinders see them.
    pub fn install(&mut self) -> Result<()> {
        let isa = self.plan.isa;
        let frames = self.frames()?;
        self.memory.write(isa, Segment::Constants, &self.constants)?;
        self.memory.write(isa, Segment::Code, &self.code)?;
        if !frames.is_empty() {
            self.memory.enable_unwinding(self.unwind_range().start as u32, &frames);
        }
        Ok(())
    }

    /// What has to run before the module is used, if anything. Null entries of its lists are left out.
    pub fn startup(&mut self) -> Option<Startup> {
        const LISTS: [(&str, i64); 3] =
            [(".preinit_array", i64::MIN), (".init_array", i64::MAX), (".fini_array", i64::MAX)];
        let [mut constructors, later, mut destructors] =
            LISTS.map(|(stem, priority)| self.function_list(stem, priority));
        constructors.extend(later);
        constructors.extend(self.old_function_list(".ctors"));
        destructors.extend(self.old_function_list(".dtors"));
        let ifuncs = self.plan.ifuncs.iter();
        let ifuncs: Vec<_> =
            ifuncs.map(|it| (self.address(it.resolver), self.address(it.cell))).collect();
        if constructors.is_empty() && destructors.is_empty() && ifuncs.is_empty() {
            return None;
        }
        let handle = self.handle.get_or_insert_with(Handle::new).clone();
        Some(Startup { handle, ifuncs, constructors, destructors })
    }

    /// As [`Self::function_list`], for a list from before `.init_array`, whose entries and priorities run backwards.
    fn old_function_list(&mut self, stem: &str) -> impl Iterator<Item = (i64, usize)> + use<> {
        let list = self.function_list(stem, i64::MAX);
        list.into_iter().rev().map(|(priority, function)| match priority {
            i64::MAX => (priority, function),
            _ => (i64::from(u16::MAX).saturating_sub(priority), function),
        })
    }

    /// The addresses in the sections whose names start with `stem`, with the priority that follows it.
    fn function_list(&mut self, stem: &str, default_priority: i64) -> Vec<(i64, usize)> {
        let mut list = Vec::new();
        for (index, section) in self.plan.sections.all.iter().enumerate() {
            let Some(suffix) = section.name.strip_prefix(stem) else { continue };
            let priority = suffix.trim_start_matches('.').parse().unwrap_or(default_priority);
            let table =
                &self.bytes_at(Place { section: index, offset: 0 })[..section.size as usize];
            let functions = table.as_chunks().0.iter().map(|&entry| usize::from_le_bytes(entry));
            list.extend(functions.filter(|&it| it != 0).map(|function| (priority, function)));
        }
        list
    }
}
