//! Finds the parts of a class file, and for an untrusted one runs the format checks of JVMS 4.8.

mod check_attributes;
mod check_members;
mod check_pool;
mod reader;

use crate::{AccessFlags, Attributes, ConstantPool, Tag, names};
use reader::Reader;

/// The class file version of Java 17.
/// The newest release whose class files can be read.
const NEWEST_JAVA: u16 = 21;
const MIN_MAJOR_VERSION: u16 = 45;
const MAGIC: u32 = 0xcafe_babe;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ParseError {
    #[error("{message} (at byte {offset})")]
    Format { message: String, offset: usize },
    #[error("{0}")]
    UnsupportedVersion(String),
    /// A `module-info` file, which defines no class.
    #[error("{0} is not a class because access_flag ACC_MODULE is set")]
    Module(String),
}

impl ParseError {
    /// The internal name of the Java error to throw.
    pub fn java_class(&self) -> &'static str {
        match self {
            Self::Format { .. } => "java/lang/ClassFormatError",
            Self::UnsupportedVersion(_) => "java/lang/UnsupportedClassVersionError",
            Self::Module(_) => "java/lang/NoClassDefFoundError",
        }
    }
}

type Result<T> = std::result::Result<T, ParseError>;

/// Returns a format error at a byte offset unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $offset:expr, $($message:tt)*) => {
        if !$condition {
            return Err($crate::parse::format_error($offset as usize, format_args!($($message)*)));
        }
    };
}
use ensure;

#[cold]
fn format_error(offset: usize, message: std::fmt::Arguments<'_>) -> ParseError {
    ParseError::Format { message: message.to_string(), offset }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[repr(C)]
pub struct Version {
    pub major: u16,
    pub minor: u16,
}

impl Version {
    /// What a release's compiler writes.
    pub const fn of_java(release: u16) -> Self {
        Self { major: release + 44, minor: 0 }
    }

    /// Whether the file may be loaded only with `--enable-preview`, which the caller must check.
    pub fn uses_preview(self) -> bool {
        self.major >= 56 && self.minor == u16::MAX
    }

    fn check(self, runtime: u16) -> Result<()> {
        let newest = Self::of_java(runtime).major;
        let Self { major, minor } = self;
        let java = i32::from(major) - 44;
        let problem = if major < MIN_MAJOR_VERSION {
            format!("was compiled with an invalid major version (class file version {major}.{minor})")
        } else if major > newest {
            format!(
                "has been compiled by a more recent version of the Java Runtime (class file version \
                 {major}.{minor}): it needs Java {java}, and this runtime recognizes class file versions up to \
                 {newest}.0 (Java {runtime})"
            )
        } else if self.uses_preview() && major != newest {
            format!("(class file version {major}.{minor}) was compiled with preview features of Java {java}")
        } else if major >= 56 && minor != 0 && !self.uses_preview() {
            format!(
                "(class file version {major}.{minor}) was compiled with an invalid non-zero minor version"
            )
        } else {
            return Ok(());
        };
        Err(ParseError::UnsupportedVersion(problem))
    }
}

/// A field or a method.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct Member {
    /// Without the bits that JVMS leaves unassigned.
    pub flags: AccessFlags,
    /// Index of a `Utf8` entry.
    pub name: u16,
    /// Index of a `Utf8` entry.
    pub descriptor: u16,
    /// Byte offset for [`Attributes::new`].
    pub attributes: u32,
}

/// Where the parts of a class file are.
#[derive(Clone, Debug)]
pub struct ClassFile<'a> {
    pub bytes: &'a [u8],
    pub version: Version,
    /// The byte offset of each constant's tag, for [`ConstantPool::new`]; zero for unusable entries.
    pub constant_offsets: Vec<u32>,
    pub flags: AccessFlags,
    /// Index of a `Class` entry.
    pub this_class: u16,
    /// Index of a `Class` entry, or zero in `java/lang/Object`.
    pub super_class: u16,
    /// Indexes of `Class` entries.
    pub interfaces: Vec<u16>,
    pub fields: Vec<Member>,
    pub methods: Vec<Member>,
    /// Byte offset for [`Attributes::new`].
    pub attributes: u32,
}

impl<'a> ClassFile<'a> {
    /// A `trusted` file is checked only as far as finding its parts needs. An error's text is written to
    /// follow the name of the class.
    pub fn parse(bytes: &'a [u8], trusted: bool) -> Result<Self> {
        Self::parse_for(NEWEST_JAVA, bytes, trusted)
    }

    /// As [`ClassFile::parse`], but refuses what is too new for a release of Java.
    pub fn parse_for(runtime: u16, bytes: &'a [u8], trusted: bool) -> Result<Self> {
        ensure!(u32::try_from(bytes.len()).is_ok(), 0, "Class file is larger than 4 GiB");
        let mut reader = Reader::new(bytes, 0);
        let magic = reader.u32()?;
        ensure!(magic == MAGIC, 0, "Incompatible magic value {magic}");
        let version = Version { minor: reader.u16()?, major: reader.u16()? };
        version.check(runtime)?;
        let mut file = Self {
            bytes,
            version,
            constant_offsets: read_constant_offsets(&mut reader)?,
            flags: AccessFlags::from_bits_retain(reader.u16()?),
            this_class: reader.u16()?,
            super_class: reader.u16()?,
            interfaces: (0..reader.u16()?).map(|_| reader.u16()).collect::<Result<_>>()?,
            fields: read_members(&mut reader, AccessFlags::OF_FIELD)?,
            methods: read_members(&mut reader, AccessFlags::OF_METHOD)?,
            attributes: reader.skip_attributes()?,
        };
        ensure!(reader.is_at_end(), reader.position(), "Extra bytes at the end of class file");
        if version.major >= 53 && file.flags.contains(AccessFlags::MODULE) {
            return Err(ParseError::Module(names::display(file.pool().class_name(file.this_class)).into()));
        }
        file.normalize_flags();
        if !trusted {
            check_pool::check(&file)?;
            check_members::check(&file)?;
            check_attributes::check(&file)?;
        }
        Ok(file)
    }

    pub fn pool(&self) -> ConstantPool<'_> {
        ConstantPool::new(self.bytes, &self.constant_offsets)
    }

    pub fn name(&self) -> &[u8] {
        self.pool().class_name(self.this_class)
    }

    pub fn class_attributes(&self) -> Attributes<'_> {
        Attributes::new(self.pool(), self.attributes)
    }

    pub fn attributes_of(&self, member: &Member) -> Attributes<'_> {
        Attributes::new(self.pool(), member.attributes)
    }

    /// Old compilers left out flags that were implied, and those of `<clinit>` do not count.
    fn normalize_flags(&mut self) {
        self.flags &= AccessFlags::OF_CLASS;
        if self.flags.is_interface() && self.version.major < 50 {
            self.flags |= AccessFlags::ABSTRACT;
        }
        let pool = ConstantPool::new(self.bytes, &self.constant_offsets);
        for method in &mut self.methods {
            if (method.flags.is_static() || self.version.major < 51) && pool.utf8(method.name) == b"<clinit>"
            {
                method.flags = AccessFlags::STATIC;
            }
        }
    }
}

fn read_constant_offsets(reader: &mut Reader<'_>) -> Result<Vec<u32>> {
    let count = usize::from(reader.u16()?);
    ensure!(count > 0, 8, "Illegal constant pool size 0");
    let mut offsets = vec![0; count];
    let mut index = 1;
    while index < count {
        let at = reader.position();
        offsets[index] = at;
        let tag = reader.u8()?;
        let len = match Tag::from_byte(tag) {
            Tag::Utf8 => reader.u16()?.into(),
            Tag::Class | Tag::String | Tag::MethodType | Tag::Module | Tag::Package => 2,
            Tag::MethodHandle => 3,
            Tag::Long | Tag::Double => {
                index += 1;
                ensure!(index < count, at, "Invalid constant pool entry {}", index - 1);
                8
            }
            Tag::Unusable => {
                return Err(format_error(at as usize, format_args!("Unknown constant tag {tag}")));
            }
            _ => 4,
        };
        reader.take(len)?;
        index += 1;
    }
    Ok(offsets)
}

fn read_members(reader: &mut Reader<'_>, recognized: AccessFlags) -> Result<Vec<Member>> {
    let count = reader.u16()?;
    let mut members = Vec::with_capacity(count.into());
    for _ in 0..count {
        members.push(Member {
            flags: AccessFlags::from_bits_retain(reader.u16()?) & recognized,
            name: reader.u16()?,
            descriptor: reader.u16()?,
            attributes: reader.skip_attributes()?,
        });
    }
    Ok(members)
}
