// The parts of a control's name that are others each time the app starts afresh.

const UUID = /[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}/gi;
const LONG_WORD = /[a-z\d]{6,}/gi;
/** A piece of an id, or a drawn code. "Level10" and "30days" go from letters to digits only once. */
const CODE = /^(?=.*\d)[\da-f]+$|[a-z]\d+[a-z]|\d[a-z]+\d/i;

/** "Order #3d26de5d" becomes "Order #0", which varies as a count does. A typed mark is no id. */
export const withoutCodes = (name: string): string =>
  name
    .replace(UUID, "0")
    .replace(LONG_WORD, (word) => (CODE.test(word) && !/sample/i.test(word) ? "0" : word));
