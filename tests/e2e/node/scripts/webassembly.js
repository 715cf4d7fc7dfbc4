const name = (text) => [text.length, ...Buffer.from(text)];
const list = (...items) => [items.length, ...items.flat()];
const section = (id, ...items) => [id, list(...items).length, ...list(...items)];
const body = (...code) => [code.length + 2, 0, ...code, 0x0b];
const [i32, i64, externref, func] = [0x7f, 0x7e, 0x6f, 0x60];
const bytes = new Uint8Array([
  ...[0, ...Buffer.from('asm'), 1, 0, 0, 0],
  ...section(1, [func, 1, i32, 1, i32], [func, 2, i64, externref, 2, externref, i64]),
  ...section(2, [...name('env'), ...name('back'), 0, 0], [...name('env'), ...name('base'), 3, i32, 0]),
  ...section(3, 0, 0, 1),
  ...section(4, [0x70, 0, 1]),
  ...section(5, [0, 1]),
  ...section(
    7,
    ...[
      ['load', 0, 1],
      ['grow', 0, 2],
      ['swap', 0, 3],
      ['table', 1, 0],
      ['memory', 2, 0],
    ].map(([text, ...what]) => [...name(text), ...what]),
  ),
  ...section(
    10,
    body(0x20, 0, 0x2d, 0, 0, 0x23, 0, 0x6a), // the byte at an address, plus `base`
    body(0x20, 0, 0x40, 0, 0x10, 0), // grows the memory, and calls `back` with its old size
    body(0x20, 1, 0x20, 0),
  ),
]);

function attempt(work) {
  try {
    console.log(work());
  } catch (error) {
    console.log(error.name, error instanceof WebAssembly.RuntimeError);
  }
}

async function main() {
  const back = (pages) => {
    if (pages > 1) throw new EvalError();
    new Uint8Array(memory.buffer)[70000] = 5;
    return load(70000);
  };
  const { module, instance } = await WebAssembly.instantiate(bytes, { env: { back, base: 100 } });
  const { load, grow, swap, table, memory } = instance.exports;
  const first = memory.buffer;
  new Uint8Array(first)[3] = 7;
  console.log(load(3), grow(1), first.byteLength, memory.buffer.byteLength, load(3), swap(-(2n ** 63n), { a: 1 }));
  table.set(table.grow(1), load);
  console.log(
    table.length,
    table.get(0),
    table.get(1)(3),
    WebAssembly.Module.imports(module),
    WebAssembly.validate(bytes.slice(1)),
  );
  const global = new WebAssembly.Global({ value: 'f64', mutable: true });
  global.value += 0.5;
  console.log(global.value, new WebAssembly.Memory({ initial: 1, maximum: 2 }).grow(1));
  for (const work of [
    () => load(1e9),
    () => grow(1),
    () => table.get(9),
    () => new WebAssembly.Instance(module, { env: {} }),
    () => new WebAssembly.Module(bytes.slice(0, 20)),
  ])
    attempt(work);
}
main();
