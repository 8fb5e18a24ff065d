//! What the dynamic loader knows: the modules of the process, and which of them define a symbol.

use std::ffi::{CStr, CString, c_int, c_void};
use std::ops::Range;

/// The symbol that marks every copy of this library. Two copies that followed each other would hand
/// a call back and forth.
#[unsafe(export_name = "tessal_drop_in")]
static MARK: u8 = 0;

/// The program, whose path is empty, or a shared library.
struct Module {
    path: CString,
    addresses: Range<usize>,
}

/// A reference to a module that was already loaded.
struct Handle(*mut c_void);

impl Module {
    /// Returns a handle on a shared library, or `None` for the program.
    fn open(&self) -> Option<Handle> {
        if self.path.is_empty() {
            return None;
        }
        // SAFETY: the path ends with a zero, and nothing is loaded.
        let handle =
            unsafe { libc::dlopen(self.path.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD) };
        successful(handle).map(Handle)
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        // SAFETY: it came from `dlopen`, and is closed once.
        unsafe { libc::dlclose(self.0) };
    }
}

/// Returns the loader's answer unless it is null. It then clears `dlerror`, in which the program
/// must not find this failure.
fn successful(answer: *mut c_void) -> Option<*mut c_void> {
    if answer.is_null() {
        // SAFETY: it only clears the thread's message.
        unsafe { libc::dlerror() };
    }
    (!answer.is_null()).then_some(answer)
}

/// The first definition in a handle's scope, which for a module is itself and its dependencies.
fn look_up(handle: *mut c_void, name: &str) -> Option<usize> {
    let name = CString::new(name).ok()?;
    // SAFETY: the handle is open or `RTLD_NEXT`, and the name ends with a zero.
    successful(unsafe { libc::dlsym(handle, name.as_ptr()) }).map(|address| address as usize)
}

/// Another library's definition of a symbol.
pub struct Follower<'a> {
    pub address: usize,
    module: &'a Module,
    handle: Handle,
    process: &'a Process,
}

impl Follower<'_> {
    /// The path of the library that has the definition.
    pub fn path(&self) -> String {
        self.module.path.to_string_lossy().into_owned()
    }

    /// Returns the address of another symbol in the follower's library or its dependencies, unless
    /// the definition is Tessal's.
    pub fn sibling(&self, name: &str) -> Option<usize> {
        self.process.follower_at(look_up(self.handle.0, name)?).map(|sibling| sibling.address)
    }

    /// Keeps the follower's library from being unloaded, and returns the definition's address.
    pub fn keep_loaded(self) -> usize {
        std::mem::forget(self.handle);
        self.address
    }
}

/// The modules of the process, in the order in which they were loaded.
pub struct Process(Vec<Module>);

impl Process {
    /// Lists the modules that are loaded at this moment.
    pub fn snapshot() -> Self {
        unsafe extern "C" fn add_module(
            info: *mut libc::dl_phdr_info,
            _: usize,
            modules: *mut c_void,
        ) -> c_int {
            // SAFETY: the loader describes a module, and `modules` is the list below.
            let (info, modules) = unsafe { (&*info, &mut *modules.cast::<Vec<Module>>()) };
            // SAFETY: a module has that many headers, and a name that ends with a zero.
            let (headers, path) = unsafe {
                let headers = std::slice::from_raw_parts(info.dlpi_phdr, info.dlpi_phnum.into());
                (headers, CStr::from_ptr(info.dlpi_name).to_owned())
            };
            let segments = || headers.iter().filter(|header| header.p_type == libc::PT_LOAD);
            let start = segments().map(|segment| segment.p_vaddr).min();
            let end = segments().map(|segment| segment.p_vaddr + segment.p_memsz).max();
            let [start, end] = [start, end].map(|at| info.dlpi_addr.wrapping_add(at.unwrap_or(0)));
            modules.push(Module { path, addresses: start as usize..end as usize });
            0
        }
        let mut modules = Vec::<Module>::new();
        // SAFETY: `add_module` gets the list that it expects.
        unsafe { libc::dl_iterate_phdr(Some(add_module), (&raw mut modules).cast()) };
        Self(modules)
    }

    /// Returns the index of the module that contains an address.
    fn position(&self, address: usize) -> Option<usize> {
        self.0.iter().position(|module| module.addresses.contains(&address))
    }

    /// This library's place among the modules.
    fn tessal_position(&self) -> Option<usize> {
        self.position(Self::snapshot as *const () as usize)
    }

    /// Returns the addresses of the module that contains `address`, or those of its page for code
    /// that was compiled at run time.
    pub fn module_around(&self, address: usize) -> Range<usize> {
        const PAGE: usize = 4096;
        let page = address / PAGE * PAGE;
        self.position(address).map_or(page..page + PAGE, |at| self.0[at].addresses.clone())
    }

    /// Whether this library was loaded by `LD_PRELOAD` or `/etc/ld.so.preload`, without the program
    /// asking for it.
    pub fn is_tessal_preloaded(&self) -> bool {
        let Some(tessal) = self.tessal_position() else { return false };
        let path = self.0[tessal].path.to_string_lossy();
        let file = path.rsplit('/').next().unwrap_or(&path);
        let lists = |list: String| list.contains(file);
        std::env::var("LD_PRELOAD").is_ok_and(lists)
            || std::fs::read_to_string("/etc/ld.so.preload").is_ok_and(lists)
    }

    /// The definition at an address, unless it is Tessal's.
    fn follower_at(&self, address: usize) -> Option<Follower<'_>> {
        let module = &self.0[self.position(address)?];
        let handle = module.open()?;
        let mark = look_up(handle.0, "tessal_drop_in");
        let is_tessal = mark.is_some_and(|mark| module.addresses.contains(&mark));
        (!is_tessal).then_some(Follower { address, module, handle, process: self })
    }

    /// The next definition in the search order that this library is part of. It serves every caller.
    pub fn global_follower(&self, name: &str) -> Option<Follower<'_>> {
        self.follower_at(look_up(libc::RTLD_NEXT, name)?)
    }

    /// The definition in the caller's module or its dependencies.
    pub fn local_follower(&self, name: &str, caller: usize) -> Option<Follower<'_>> {
        self.definition_for(&self.0[self.position(caller)?], name)
    }

    /// The definitions in all modules that were loaded after this library.
    pub fn later_definitions(&self, name: &str) -> impl Iterator<Item = Follower<'_>> {
        let later =
            self.0.iter().skip(self.tessal_position().map_or(usize::MAX, |tessal| tessal + 1));
        later.filter_map(move |module| self.definition_for(module, name))
    }

    /// Returns the definition in a module or its dependencies. A definition that was loaded before
    /// this library does not count, since it may be a wrapper that has passed the call on.
    fn definition_for(&self, module: &Module, name: &str) -> Option<Follower<'_>> {
        let address = look_up(module.open()?.0, name)?;
        (self.position(address) > self.tessal_position()).then(|| self.follower_at(address))?
    }
}
