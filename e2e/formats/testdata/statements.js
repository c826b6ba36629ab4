// Reads a list of JSON-LD documents, and prints a list with the statements of each as N-Triples.
const jsonld = require("jsonld");

const documentLoader = (url) => Promise.reject(new Error(`${url} was asked for`));
const documents = JSON.parse(require("fs").readFileSync(0, "utf8"));
const escape = (text) => text.replace(/["\\\x00-\x1f]/g, (c) => `\\u${c.charCodeAt(0).toString(16).padStart(4, "0")}`);

function term({ termType, value, language, datatype }) {
  if (termType === "BlankNode") return `_:${value.replace("_:", "")}`;
  if (termType === "NamedNode") return `<${value}>`;
  return `"${escape(value)}"${language ? `@${language}` : `^^<${datatype.value}>`}`;
}

async function statements(document) {
  const quads = await jsonld.toRDF(document, { documentLoader });
  return quads.map((q) => `${term(q.subject)} ${term(q.predicate)} ${term(q.object)} .\n`).join("");
}

Promise.all(documents.map(statements)).then((all) => process.stdout.write(JSON.stringify(all)));
