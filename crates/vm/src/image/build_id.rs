//! The linker's hash of this executable.

use std::slice;

const NT_GNU_BUILD_ID: u32 = 3;

pub(super) fn find() -> Option<&'static [u8]> {
    // SAFETY: the kernel passes the place and number of the executable's program headers, which stay mapped.
    let headers: &[libc::Elf64_Phdr] = unsafe {
        slice::from_raw_parts(libc::getauxval(libc::AT_PHDR) as _, libc::getauxval(libc::AT_PHNUM) as usize)
    };
    let bias =
        headers.as_ptr() as u64 - headers.iter().find(|header| header.p_type == libc::PT_PHDR)?.p_vaddr;
    headers.iter().filter(|header| header.p_type == libc::PT_NOTE).find_map(|header| {
        // SAFETY: a note segment lies within a loaded one.
        let mut notes =
            unsafe { slice::from_raw_parts((bias + header.p_vaddr) as *const u8, header.p_memsz as usize) };
        loop {
            let words = notes.split_off(..12)?.as_chunks().0;
            let [name_size, size, kind] = [0, 1, 2].map(|index| u32::from_ne_bytes(words[index]));
            let name = notes.split_off(..name_size.next_multiple_of(4) as usize)?;
            let contents = notes.split_off(..size.next_multiple_of(4) as usize)?;
            if kind == NT_GNU_BUILD_ID && name == b"GNU\0" {
                return Some(contents);
            }
        }
    })
}
