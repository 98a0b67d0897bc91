//! `BigInteger`'s multiplications, on 64-bit limbs. Its own magnitudes are `int`s, most significant first.

use smallvec::SmallVec;

use super::Passed;
use super::vectors::{REFUSED, input, output};

/// Least significant first.
type Limbs = SmallVec<[u64; 64]>;

fn limbs(array: Passed, length: i32) -> Option<Limbs> {
    let join = |pair: &[u32]| pair.iter().fold(0, |limb, &half| limb << 32 | u64::from(half));
    Some(input(array, 0, length)?.rchunks(2).map(join).collect())
}

fn write(limbs: &[u64], magnitude: &mut [u32]) {
    let halves = limbs.iter().flat_map(|&limb| [limb as u32, (limb >> 32) as u32]);
    magnitude.iter_mut().rev().zip(halves).for_each(|(int, half)| *int = half);
}

/// Adds `factor * row` to the start of `sum`, and returns the carry.
#[inline]
fn add_row(sum: &mut [u64], row: &[u64], factor: u64) -> u64 {
    sum.iter_mut().zip(row).fold(0, |carry, (sum, &limb)| {
        let (low, high) = limb.carrying_mul_add(factor, carry, *sum);
        *sum = low;
        high
    })
}

fn product(a: &[u64], b: &[u64]) -> Limbs {
    let mut product = Limbs::from_elem(0, a.len() + b.len());
    for (place, &factor) in a.iter().enumerate() {
        product[place + b.len()] = add_row(&mut product[place..], b, factor);
    }
    product
}

pub extern "C" fn multiply(x: Passed, x_length: i32, y: Passed, y_length: i32, z: Passed) -> i32 {
    let (Some(x), Some(y)) = (limbs(x, x_length), limbs(y, y_length)) else {
        return REFUSED;
    };
    let Some(z) = output(z, 0, x_length.wrapping_add(y_length)) else { return REFUSED };
    write(&product(&x, &y), z);
    0
}

/// `a * b / R` modulo `n`, where `R` is the weight of the limb above `n` and `inverse * n` is -1 in the lowest.
pub extern "C" fn montgomery(
    a: Passed,
    b: Passed,
    n: Passed,
    length: i32,
    inverse: u64,
    result: Passed,
) -> i32 {
    let [Some(a), Some(b), Some(n)] = [a, b, n].map(|number| limbs(number, length)) else {
        return REFUSED;
    };
    let Some(result) =
        output(result, 0, length).filter(|_| length % 2 == 0 && n.iter().any(|&limb| limb != 0))
    else {
        return REFUSED;
    };
    let (mut sum, mut overflow) = (product(&a, &b), false);
    for place in 0..n.len() {
        let factor = sum[place].wrapping_mul(inverse);
        let carry = add_row(&mut sum[place..], &n, factor);
        (sum[place + n.len()], overflow) = sum[place + n.len()].carrying_add(carry, overflow);
    }
    let quotient = &mut sum[n.len()..];
    while overflow || quotient.iter().rev().ge(n.iter().rev()) {
        overflow &= !quotient.iter_mut().zip(&n).fold(false, |borrow, (limb, &less)| {
            let (difference, borrow) = limb.borrowing_sub(less, borrow);
            *limb = difference;
            borrow
        });
    }
    write(quotient, result);
    0
}
