//! Finds words 64 bytes at a time, with a bit for each byte.

use std::ops::Range;

use wide::u8x16;

/// Stands for a variable part. It is never a byte of UTF-8.
pub const MASK: u8 = 0xFF;
const BLOCK: usize = u64::BITS as usize;

/// Letters beyond ASCII are left out: some scripts put no space between a number and its sentence.
pub fn is_word(byte: u8) -> bool {
    matches!(byte, b'0'..=b'9' | b'a'..=b'z' | b'A'..=b'Z' | b'_' | b'-' | MASK)
}

/// Which bytes are digits, and which are of words.
#[inline]
fn classify(block: &[u8; BLOCK]) -> (u64, u64) {
    let within = |bytes: u8x16, first: u8, last: u8| {
        let offsets = bytes - u8x16::splat(first);
        offsets.min(u8x16::splat(last - first)).simd_eq(offsets)
    };
    let (mut digits, mut words) = (0, 0);
    for (at, lane) in block.as_chunks::<16>().0.iter().enumerate() {
        let bytes = u8x16::from_array(*lane);
        let is = |byte| bytes.simd_eq(u8x16::splat(byte));
        let (digit, letter) = (within(bytes, b'0', b'9'), within(bytes | u8x16::splat(0x20), b'a', b'z'));
        digits |= u64::from(digit.to_bitmask()) << (16 * at);
        words |= u64::from((digit | letter | is(b'_') | is(b'-') | is(MASK)).to_bitmask()) << (16 * at);
    }
    (digits, words)
}

/// Each block's start, digits and word bytes. The last block is never full, so every word ends in one.
#[inline]
fn blocks(text: &[u8]) -> impl Iterator<Item = (usize, u64, u64)> {
    (0..=text.len()).step_by(BLOCK).map(|start| {
        let (digits, words) = match (text[start..].first_chunk(), text.last_chunk()) {
            (Some(block), _) => classify(block),
            (None, Some(last)) => {
                let ((digits, words), seen) = (classify(last), (start + BLOCK - text.len()) as u32);
                (digits.unbounded_shr(seen), words.unbounded_shr(seen))
            }
            (None, None) => {
                let mut padded = [0; BLOCK];
                padded[..text.len()].copy_from_slice(text);
                classify(&padded)
            }
        };
        (start, digits, words)
    })
}

/// Visits each word that holds a digit.
#[inline]
pub fn with_digits(text: &[u8], mut visit: impl FnMut(Range<usize>)) {
    let (mut carry, mut word_start) = (false, 0);
    let after_last = |gaps: u64| BLOCK - gaps.leading_zeros() as usize;
    for (start, digits, words) in blocks(text) {
        // Adding a digit's bit to a word's run of ones carries into the bit after the word.
        let sum;
        (sum, carry) = words.carrying_add(digits, carry);
        let mut ends = sum & !words;
        while ends != 0 {
            let gaps_before = !words & (ends - 1) & !ends;
            let from = if gaps_before == 0 { word_start } else { start + after_last(gaps_before) };
            visit(from..start + ends.trailing_zeros() as usize);
            ends &= ends - 1;
        }
        if words != u64::MAX {
            word_start = start + after_last(!words);
        }
    }
}

/// Visits the words and the runs of other bytes between them, in order.
#[inline]
pub fn pieces<'a>(text: &'a [u8], mut visit: impl FnMut(&'a [u8])) {
    let (mut from, mut previous) = (0, 0);
    for (start, _, words) in blocks(text) {
        let mut edges = words ^ (words << 1 | previous);
        previous = words >> (BLOCK - 1);
        while edges != 0 {
            let to = start + edges.trailing_zeros() as usize;
            if to > from {
                visit(&text[from..to]);
            }
            from = to;
            edges &= edges - 1;
        }
    }
    if from < text.len() {
        visit(&text[from..]);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_find_what_a_walk_over_the_bytes_finds() {
        let every_byte: Vec<u8> = (0..=255).flat_map(|byte| [byte, b'7', b' ']).collect();
        let long = [&[b'a'; 130][..], b"1 2", &[b'b'; 130], b".", &[b'c'; 70], &[b' '; 70], b"x9"].concat();
        for text in [every_byte, long] {
            for text in (0..text.len()).flat_map(|cut| [&text[..cut], &text[cut..]]) {
                let mut expected: Vec<&[u8]> = text.chunk_by(|a, b| is_word(*a) == is_word(*b)).collect();
                let mut found = Vec::new();
                pieces(text, |piece| found.push(piece));
                assert_eq!(found, expected);

                found.clear();
                expected.retain(|piece| piece.iter().any(u8::is_ascii_digit));
                with_digits(text, |word| found.push(&text[word]));
                assert_eq!(found, expected);
            }
        }
    }
}
