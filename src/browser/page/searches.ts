// Tells the fields that search from those that take something to save.
import { all, DIALOGS, nameOf } from "./elements.ts";

const WORDS =
  /search|busca|pesquis|procura|such(e|en)\b|cherche|\bcerca|zoek|szukaj|\bcari\b|поиск|搜索|検索|검색|بحث/i;
const TYPED = "input:is([type=text],[type=search],:not([type])):not([role=combobox],[readonly])";
const ICON = ":scope > svg.lucide-search";

function isForSearching(field: HTMLElement): boolean {
  const isMarked =
    field.matches("[type=search],[role=searchbox],:is(search,[role=search]) *") ||
    WORDS.test(`${field.getAttribute("placeholder")} ${field.ariaLabel}`) ||
    !!field.parentElement?.querySelector(ICON);
  return isMarked && field.matches(TYPED);
}

function isPartOfMore(field: HTMLElement): boolean {
  const form = field.closest("form");
  return field.closest(DIALOGS) !== null || (form !== null && all("input,textarea", form).length > 1);
}

/** Enter must not send a form that it is only a part of. */
export const isSearch = (field: HTMLElement): boolean => isForSearching(field) && !isPartOfMore(field);

export const looksUp = (field: HTMLElement): boolean => isForSearching(field) && isPartOfMore(field);

/** With no button of its own it is no form, though it would take all the buttons around it for its own. */
export function searchesAlone(field: HTMLElement): boolean {
  const isOwn = (button: HTMLElement) => button.querySelector(ICON) !== null || WORDS.test(nameOf(button));
  const box = field.parentElement?.parentElement ?? field;
  return isSearch(field) && !field.closest("form") && !all("button", box).some(isOwn);
}
