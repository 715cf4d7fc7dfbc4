//! `iconv`, for the encodings of the web: GBK, GB18030, Big5 and Shift JIS among them.

use anyhow::{Result, bail};
use encoding_rs::{DecoderResult, EncoderResult, Encoding, UTF_8, UTF_16BE, UTF_16LE};

use crate::call::Call;
use crate::is_among;

const OPTIONS: &str = "c f|from-code= o|output= s|silent t|to-code=";

#[derive(Clone, Copy)]
enum Charset {
    /// Each byte below this limit is the character of that number.
    Direct(u32),
    /// UTF-16 with a byte order mark.
    Marked,
    Web(&'static Encoding),
}

pub async fn run(call: &Call<'_>) -> Result<i32> {
    let options = call.options(OPTIONS)?;
    let [from, to] = ["f", "t"].map(|name| options.value(name).unwrap_or("utf-8").to_lowercase());
    let skips = options.has("c") || to.contains("//ignore");
    let mut bytes = Vec::new();
    for name in options.inputs() {
        bytes.extend(call.read(name).await?);
    }
    let (text, decoded) = charset(call, &from)?.decode(&bytes, skips);
    let (bytes, encoded) = charset(call, &to)?.encode(&text, skips);
    if !encoded && to.contains("//translit") {
        return Err(call.lacks("//TRANSLIT"));
    }
    call.create(options.value("o").unwrap_or("-"))?.write(&bytes).await?;
    if !(decoded && encoded) {
        bail!("illegal input sequence");
    }
    Ok(0)
}

fn charset(call: &Call<'_>, name: &str) -> Result<Charset> {
    let name = name.split("//").next().unwrap_or_default();
    let label = match name {
        // The web takes these two for windows-1252.
        _ if is_among(name, "ascii us-ascii") => return Ok(Charset::Direct(0x80)),
        _ if is_among(name, "latin1 iso-8859-1 iso8859-1") => return Ok(Charset::Direct(0x100)),
        "utf-16" | "utf16" => return Ok(Charset::Marked),
        "cp932" => "shift_jis",
        "cp936" | "euc-cn" => "gbk",
        "cp949" => "euc-kr",
        "cp950" => "big5",
        _ => name,
    };
    let encoding = Encoding::for_label_no_replacement(label.as_bytes());
    encoding.map(Charset::Web).ok_or_else(|| call.lacks(&format!("the encoding {name}")))
}

/// Both directions stop at what they cannot convert, unless told to skip it, and say whether they
/// reached the end.
impl Charset {
    fn decode(self, mut bytes: &[u8], skips: bool) -> (String, bool) {
        let mut decoder = match self {
            Self::Direct(limit) => {
                let fits = |it: &char| u32::from(*it) < limit;
                let all = bytes.iter().map(|byte| char::from(*byte));
                let text = all.clone().take_while(|it| skips || fits(it)).filter(fits).collect();
                return (text, skips || all.clone().all(|it| fits(&it)));
            }
            Self::Marked => UTF_16LE.new_decoder(),
            Self::Web(encoding) => encoding.new_decoder_without_bom_handling(),
        };
        let mut text = String::new();
        loop {
            text.reserve(bytes.len() + 16);
            let (result, read) =
                decoder.decode_to_string_without_replacement(bytes, &mut text, true);
            bytes = &bytes[read..];
            match result {
                DecoderResult::InputEmpty => return (text, true),
                DecoderResult::Malformed(..) if !skips => return (text, false),
                _ => {}
            }
        }
    }

    fn encode(self, mut text: &str, skips: bool) -> (Vec<u8>, bool) {
        let units = text.encode_utf16();
        let mut encoder = match self {
            Self::Direct(limit) => {
                let fits = |it: &char| u32::from(*it) < limit;
                let kept = text.chars().take_while(|it| skips || fits(it)).filter(fits);
                return (
                    kept.map(|it| it as u8).collect(),
                    skips || text.chars().all(|it| fits(&it)),
                );
            }
            Self::Marked => {
                return (
                    [0xFEFF].into_iter().chain(units).flat_map(u16::to_le_bytes).collect(),
                    true,
                );
            }
            Self::Web(it) if it == UTF_16LE => {
                return (units.flat_map(u16::to_le_bytes).collect(), true);
            }
            Self::Web(it) if it == UTF_16BE => {
                return (units.flat_map(u16::to_be_bytes).collect(), true);
            }
            Self::Web(it) if it == UTF_8 => return (text.into(), true),
            Self::Web(encoding) => encoding.new_encoder(),
        };
        let mut bytes = Vec::new();
        loop {
            bytes.reserve(text.len() + 16);
            let (result, read) =
                encoder.encode_from_utf8_to_vec_without_replacement(text, &mut bytes, true);
            text = &text[read..];
            match result {
                EncoderResult::InputEmpty => return (bytes, true),
                EncoderResult::Unmappable(_) if !skips => return (bytes, false),
                _ => {}
            }
        }
    }
}
