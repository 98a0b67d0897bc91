//! Expands a `StackMapTable` attribute (JVMS 4.7.4).

use std::ops::Range;

use super::MAX_STORED_TYPES;
use super::types::Type;
use crate::{Code, ConstantPool};

type Result<T> = std::result::Result<T, &'static str>;

#[derive(Clone, Debug)]
pub struct MapFrame {
    pub bci: u16,
    /// Ranges of [`StackMap::types`].
    pub locals: Range<usize>,
    pub stack: Range<usize>,
    pub is_this_uninitialized: bool,
}

#[derive(Default)]
pub struct StackMap<'a> {
    /// In ascending order of offset.
    pub frames: Vec<MapFrame>,
    pub types: Vec<Type<'a>>,
}

struct Reader<'a> {
    pool: ConstantPool<'a>,
    data: &'a [u8],
    types: Vec<Type<'a>>,
}

impl<'a> StackMap<'a> {
    pub fn read(pool: ConstantPool<'a>, code: &Code<'a>, parameters: &[Type<'a>]) -> Result<Self> {
        let Some(data) = code.stack_map_table() else { return Ok(Self::default()) };
        let mut reader = Reader { pool, data, types: Vec::with_capacity(parameters.len() + data.len()) };
        reader.types.extend(parameters);
        let count = reader.u16()?;
        let mut frames = Vec::with_capacity(data.len().min(count.into()));
        let (mut locals, mut next_bci) = (0..parameters.len(), 0);
        for _ in 0..count {
            let (delta, stack) = reader.frame(&mut locals)?;
            let bci =
                u16::try_from(next_bci + u32::from(delta)).map_err(|_| "StackMapTable error: bad offset")?;
            next_bci = u32::from(bci) + 1;
            if locals.len() > code.max_locals.into() || stack.len() > code.max_stack.into() {
                return Err("StackMapTable format error: bad type array size");
            }
            if reader.types.len() > MAX_STORED_TYPES {
                return Err("StackMapTable is too large");
            }
            let is_this_uninitialized = [&locals, &stack]
                .iter()
                .any(|&part| reader.types[part.clone()].contains(&Type::UninitializedThis));
            frames.push(MapFrame { bci, locals: locals.clone(), stack, is_this_uninitialized });
        }
        if !reader.data.is_empty() {
            return Err("StackMapTable format error: wrong attribute size");
        }
        Ok(Self { frames, types: reader.types })
    }

    pub fn at(&self, bci: i32) -> Option<&MapFrame> {
        self.frames.binary_search_by_key(&bci, |frame| frame.bci.into()).ok().map(|index| &self.frames[index])
    }
}

impl Reader<'_> {
    fn u8(&mut self) -> Result<u8> {
        self.data
            .split_off_first()
            .copied()
            .ok_or("StackMapTable format error: access beyond the end of attribute")
    }

    fn u16(&mut self) -> Result<u16> {
        Ok(u16::from_be_bytes([self.u8()?, self.u8()?]))
    }

    /// Updates `locals`, and returns the offset delta and the stack.
    fn frame(&mut self, locals: &mut Range<usize>) -> Result<(u16, Range<usize>)> {
        let form = self.u8()?;
        let delta = match form {
            0..=127 => u16::from(form % 64),
            128..=246 => return Err("StackMapTable format error: reserved frame type"),
            _ => self.u16()?,
        };
        let mut stack_values = 0;
        match form {
            64..=127 | 247 => stack_values = 1,
            248..=250 => {
                for _ in form..251 {
                    let last =
                        self.types[locals.clone()].last().ok_or("StackMapTable format error: bad chop")?;
                    locals.end -= if *last == Type::SecondHalf { 2 } else { 1 };
                }
            }
            252..=254 => {
                let start = self.types.len();
                self.types.extend_from_within(locals.clone());
                *locals = start..self.values((form - 251).into())?.end;
            }
            255 => {
                *locals = self.u16().and_then(|count| self.values(count))?;
                stack_values = self.u16()?;
            }
            _ => {}
        }
        Ok((delta, self.values(stack_values)?))
    }

    fn values(&mut self, count: u16) -> Result<Range<usize>> {
        let start = self.types.len();
        for _ in 0..count {
            let ty = match self.u8()? {
                0 => Type::Top,
                1 => Type::Int,
                2 => Type::Float,
                3 => Type::Double,
                4 => Type::Long,
                5 => Type::Null,
                6 => Type::UninitializedThis,
                7 => Type::of_constant(self.pool, self.u16()?)
                    .or(Err("StackMapTable format error: bad class index"))?,
                8 => Type::Uninitialized(self.u16()?),
                _ => return Err("StackMapTable format error: bad verification type"),
            };
            self.types.push(ty);
            if ty.slots() == 2 {
                self.types.push(Type::SecondHalf);
            }
        }
        Ok(start..self.types.len())
    }
}
