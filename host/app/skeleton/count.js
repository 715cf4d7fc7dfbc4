// Prints how many words a file has.
const { readFileSync } = require("node:fs");

console.log(readFileSync(process.argv[2], "utf8").split(/\s+/).filter(Boolean).length);
