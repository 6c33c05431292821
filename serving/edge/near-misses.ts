import { nameProblem } from "../../schemas/text.ts";

/** What a sentence or a mail program leaves stuck to a link. Keys end in `-` and `_` too often for those to be it. */
const STRAY = /(?![-_])[\p{P}\p{Z}\p{Cc}\p{Cf}<>|~`]/u;
/** Beyond these, only the key with none of them is tried. */
const MAX_KEPT_STRAYS = 2;
const MAX_STRAYS = 16;
const EMOJI_STYLE = "\ufe0f";
/** A symbol that is text unless the selector follows it. */
const TAKES_STYLE = /(?!\p{Emoji_Presentation})\p{Extended_Pictographic}(?!\p{Emoji_Modifier})|[\d#*](?=\u20e3)/gu;

/** The keys that a visitor may have meant by one that is unknown, the likeliest first. */
export function nearMisses(key: string): string[] {
  let end = key.length;
  while (end > 0 && key.length - end < MAX_STRAYS && STRAY.test(key.charAt(end - 1))) end--;
  const ends = [key.length, ...Array.from({ length: MAX_KEPT_STRAYS + 1 }, (_, at) => end + MAX_KEPT_STRAYS - at)];
  const stems = ends.map((each) => key.slice(0, each)).filter((stem) => !nameProblem(stem));
  return [...new Set(stems.flatMap(spellingsOf))].filter((each) => each !== key && !nameProblem(each));
}

/** Keyboards and systems differ in how they write an accent or an emoji that looks the same. */
function spellingsOf(key: string): string[] {
  const plain = key.replaceAll(EMOJI_STYLE, "");
  return [key, key.normalize("NFC"), key.normalize("NFD"), plain, plain.replace(TAKES_STYLE, `$&${EMOJI_STYLE}`)];
}
