//! `guildhall:bytes`: `Buffer`'s conversions, which take a hundred times longer in JavaScript.

use rquickjs::TypedArray;

pub(crate) type Bytes<'js> = TypedArray<'js, u8>;

/// Lends the contents of an array to `read`, which cannot reach JavaScript.
pub(crate) fn view<T>(bytes: &Bytes, read: impl FnOnce(&[u8]) -> T + Send) -> T {
    // SAFETY: only JavaScript can detach or resize the array, and no handle to it is `Send`.
    read(unsafe { bytes.as_bytes() }.unwrap_or_default())
}

#[rquickjs::module]
pub(crate) mod native {
    use rquickjs::{Ctx, Result};

    use super::{Bytes, view};

    #[rquickjs::function]
    pub fn from_latin1(ctx: Ctx<'_>, text: String) -> Result<Bytes<'_>> {
        Bytes::new_copy(ctx, text.encode_utf16().map(|unit| unit as u8).collect::<Vec<_>>())
    }

    #[rquickjs::function]
    pub fn to_latin1(bytes: Bytes<'_>) -> String {
        view(&bytes, |bytes| bytes.iter().copied().map(char::from).collect())
    }

    /// Where `needle`, which is not empty, first occurs.
    #[rquickjs::function]
    pub fn find<'js>(haystack: Bytes<'js>, needle: Bytes<'js>) -> Option<usize> {
        let needle = view(&needle, <[u8]>::to_vec);
        view(&haystack, |bytes| bytes.windows(needle.len()).position(|it| it == needle))
    }

    #[rquickjs::function]
    pub fn compare<'js>(left: Bytes<'js>, right: Bytes<'js>) -> i8 {
        let right = view(&right, <[u8]>::to_vec);
        view(&left, |left| left.cmp(&right) as i8)
    }

    /// Takes either alphabet, skips what is in neither, and stops at padding, as Node does.
    #[rquickjs::function]
    pub fn from_base64(ctx: Ctx<'_>, text: String) -> Result<Bytes<'_>> {
        let digits = text.bytes().take_while(|&byte| byte != b'=').filter_map(|byte| match byte {
            b'A'..=b'Z' => Some(byte - b'A'),
            b'a'..=b'z' => Some(byte - b'a' + 26),
            b'0'..=b'9' => Some(byte - b'0' + 52),
            b'+' | b'-' => Some(62),
            b'/' | b'_' => Some(63),
            _ => None,
        });
        let (mut bytes, mut bits, mut count) = (Vec::with_capacity(text.len() / 4 * 3), 0u32, 0);
        for digit in digits {
            (bits, count) = (bits << 6 | u32::from(digit), count + 6);
            if count >= 8 {
                count -= 8;
                bytes.push((bits >> count) as u8);
            }
        }
        Bytes::new_copy(ctx, bytes)
    }
}
