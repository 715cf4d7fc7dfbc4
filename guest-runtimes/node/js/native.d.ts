// The modules that ../src/ implements. A failed call throws an Error with Node's `code`.

interface ImportMeta {
  /** In boot.js, every JavaScript file by its path. */
  sources: Record<string, string>;
}

declare module 'guildhall:engine' {
  export function set_hook(name: string, hook: (...args: any[]) => unknown): void;
  export function run_script(name: string, source: string, realm?: number): any;
  export function new_realm(): number;
  export function check(name: string, source: string, module: boolean): void;
  export function run_module(name: string, source: string): Promise<void>;
  export function run_jobs(): void;
  export function promise_state(promise: Promise<unknown>): [0 | 1 | 2, unknown];
  export function last_match(): RegExpExecArray | undefined;
  export function proxy_parts(value: unknown): [object, object] | undefined;
}

declare module 'guildhall:files' {
  export interface Status {
    format: number;
    ino: number;
    nlink: number;
    size: number;
    atimeMs: number;
    mtimeMs: number;
    ctimeMs: number;
  }
  export function open(path: string, flags: number, mode: number): number;
  export function reader(file: number, offset: number): number;
  export function writer(file: number, offset: number | undefined): number;
  export function truncate(file: number, size: number): void;
  export function sync(file: number): void;
  export function fstat(file: number): Status;
  export function stat(path: string, follow: boolean): Status;
  export function list(path: string): [name: string, format: number][];
  export function mkdir(path: string, mode: number): void;
  export function rmdir(path: string): void;
  export function unlink(path: string): void;
  export function rename(from: string, to: string): void;
  export function link(from: string, to: string): void;
  export function symlink(target: string, path: string): void;
  export function readlink(path: string): string;
  export function set_times(path: string, follow: boolean, seconds: [number, number]): void;
  export function mode(path: string): number | undefined;
  export function set_mode(path: string, mode: number): void;
  export function set_umask(mask: number): number;
  export function report_unlisted(path: string): number;
}

declare module 'guildhall:handles' {
  export function read(handle: number, most: number): Uint8Array | undefined;
  export function write(handle: number, bytes: Uint8Array): number;
  export function poll(handles: number[], milliseconds: number): number[];
  export function close(handle: number): void;
}

declare module 'guildhall:http' {
  export function send(
    method: string,
    secure: boolean,
    authority: string,
    path: string,
    headers: [string, string][],
  ): [response: number, body: number];
  export function receive(response: number): [status: number, headers: [string, string][], body?: number] | undefined;
}

declare module 'guildhall:locale' {
  export function set_zone(name: string): void;
  export function zone_at(
    name: string,
    time: number,
  ): [name: string, seconds: number, abbreviation: string] | undefined;
  export function collator(locale: string, sensitivity: string, loose: boolean): number | undefined;
  export function collate(collator: number, left: string, right: string): number;
  export function segments(text: string, granularity: string): string[];
}

declare module 'guildhall:process' {
  export function spawn(
    argv: string[],
    cwd: string,
    env: [string, string][],
    stdio: string[],
  ): [child: number, ...pipes: (number | undefined)[]];
  export function status(child: number): number | undefined;
}

declare module 'guildhall:system' {
  export function argv(): string[];
  export function variables(): [string, string][];
  export function initial_cwd(): string | undefined;
  export function exit(status: number): never;
  export function missing(name: string): void;
  export function random(): number;
  export function now(): number;
  export function memory(): number;
}

declare module 'guildhall:wasm' {
  export function compile(bytes: Uint8Array): number;
  export function imports(module: number): [module: string, name: string, kind: string, letters: string][];
  export function exports(module: number): [name: string, kind: string][];
  export function instantiate(module: number, imports: number[]): [name: string, kind: string, item: number][];
  export function letters_of(item: number): string;
  export function new_function(module: number, index: number, callback: number): number;
  export function call(item: number, args: unknown[]): unknown[];
  export function new_memory(least: number, most: number | undefined): number;
  export function grow_memory(item: number, pages: number): number;
  export function buffer(item: number): ArrayBuffer;
  export function detach(buffer: ArrayBuffer): void;
  export function new_table(first: unknown, letter: string, least: number, most: number | undefined): number;
  export function grow_table(item: number, count: number, value: unknown, letter: string): number;
  export function get_element(item: number, index: number): unknown;
  export function set_element(item: number, index: number, value: unknown, letter: string): void;
  export function new_global(value: unknown, letter: string, mutable: boolean): number;
  export function get_global(item: number): unknown;
  export function set_global(item: number, value: unknown, letter: string): void;
}

// wasm-rquickjs's own modules, which have no types.
declare module 'guildhall:base64_native';
declare module 'skeleton:*';
