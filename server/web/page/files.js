// Sorts the files that a user drops, as the command reads a model's folder.

/** @typedef {{name: string, text: string}} Read */
/** @typedef {Record<string, Read>} Beside The files beside a config, by the request's field. */

const MAX_FILE_BYTES = 16 << 20; // The server's own limit.
// By the start of a name, since a browser saves a second copy as "config (1).json".
const HF_QUANT = /^hf_quant_config/i;
const QUANTIZE = /^quant(ize)?_config/i;
const LAST_RESORT = /^quantization_config/i; // It can be huge, and says no more than the one above.
const CONFIG = /^config\W.*json$/i;

/** @type {(file: File) => Promise<Read>} */
async function read(file) {
  if (file.size > MAX_FILE_BYTES) throw Error(`${file.name} is over the limit of 16 MiB for a model's file.`);
  if (!file.size) throw Error(`${file.name} is empty. Fetch it again.`);
  return { name: file.name, text: await file.text() };
}

/** @type {(rivals: Read[]) => Read | undefined} */
function onlyOne([first, ...others]) {
  const other = others.find((each) => each.text !== first.text);
  if (other) throw Error(`${first.name} and ${other.name} differ, and only one can be used. Give the right one.`);
  return first;
}

/**
 * Throws an Error for the user where a guess could plan the wrong model.
 * @type {(files: File[]) => Promise<{config?: Read, beside: Beside, unused: string[]}>}
 */
export async function sortFiles(files) {
  const named = (/** @type {RegExp} */ name) => files.filter((file) => name.test(file.name));
  const known = [HF_QUANT, QUANTIZE, LAST_RESORT, CONFIG].flatMap(named);
  const isReadable = (/** @type {File} */ file) => files.length === 1 || (file.size && file.size <= MAX_FILE_BYTES);
  const rest = await Promise.all(files.filter((file) => !known.includes(file) && isReadable(file)).map(read));
  const descriptions = rest.filter((each) => each.text.includes('"config_digest"'));
  // A lone file is taken for a config, so that the server says what is wrong with it.
  const renamed = rest.filter(
    (each) => !descriptions.includes(each) && (files.length === 1 || each.text.includes('"model_type"')),
  );
  const readAll = (/** @type {RegExp} */ name) => Promise.all(named(name).map(read));

  const config = onlyOne(named(CONFIG).length ? await readAll(CONFIG) : renamed);
  const found = {
    hf_quant_config_json: onlyOne(await readAll(HF_QUANT)),
    quantize_config_json: onlyOne(await readAll(named(QUANTIZE).length ? QUANTIZE : LAST_RESORT)),
    description_json: onlyOne(descriptions),
  };
  const beside = /** @type {Beside} */ (Object.fromEntries(Object.entries(found).filter(([, file]) => file)));
  const used = [config, ...Object.values(beside)].map((file) => file?.name);
  return { config, beside, unused: files.map((file) => file.name).filter((name) => !used.includes(name)) };
}
