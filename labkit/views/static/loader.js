// A widget gets one module and no server to fetch others from. So Python appends the sources of
// the rest to this file, and each becomes a blob URL that the others can import.

/**
 * @param {Record<string, string>} sources  By path.
 * @param {string} entry
 */
async function load(sources, entry) {
  /** @type {Record<string, string>} */
  const urls = {};
  /** @param {string} name @returns {string} */
  const urlOf = (name) => {
    /** @param {string} _ @param {string} relative */
    const resolve = (_, relative) =>
      `from "${urlOf(new URL(relative, `file:///${name}`).pathname.slice(1))}";`;
    const link = () => sources[name].replace(/from "(\.[\w./]+\.js)";/g, resolve);
    return (urls[name] ??= URL.createObjectURL(new Blob([link()], { type: "text/javascript" })));
  };
  try {
    return await import(urlOf(entry));
  } finally {
    Object.values(urls).forEach((url) => URL.revokeObjectURL(url));
  }
}

/**
 * Each widget gets this module anew, and has two seconds to start. So a page's views share the rest.
 * @param {number} version @param {Record<string, string>} sources @param {string} entry
 */
export function loadOnce(version, sources, entry) {
  const page = /** @type {any} */ (globalThis);
  return (page[Symbol.for(`labkit ${version}`)] ??= load(sources, entry));
}
