// What needs attention among the targets whose cards are on another page.

import { count } from "../../format/numbers.js";
import { PlantClock } from "../../format/times.js";
import { html } from "../../parts/html.js";
import { byGravity, gravest, levelOf, needsAttention, notice, statusWords } from "../../parts/status.js";
import { SIDES } from "../../plant/assays.js";
import { riskOf } from "../../plant/risk.js";
import { troublesOf } from "../../plant/stream.js";
import { linkWithin } from "../../state/address.js";

/** @import { Stream } from "../../api/types.js" */
/** @import { Markup } from "../../parts/html.js" */
/** @import { Level } from "../../parts/status.js" */
/** @import { Address } from "../../state/address.js" */
/** @import { Forecasts, Target } from "./load.js" */
/** @typedef {{level: Level, words: string}} Concern */

const MOST_LISTED = 6;

/** @type {(answer: Forecasts, address: Address) => Markup} */
export function troubleElsewhere({ stream, elsewhere }, address) {
  const troubled = elsewhere
    .map((target) => ({ ...target, ...concernAbout(stream, target) }))
    .filter(({ level }) => needsAttention(level))
    .sort(byGravity);
  if (!troubled.length) return null;

  const notices = troubled.slice(0, MOST_LISTED).map(({ variable, first, level, words }) => {
    const href = linkWithin(address, { first: String(first) });
    return notice(level, html`<a href=${href}>${variable.name}</a>, on another page: ${words}`);
  });
  const unlisted = troubled.slice(MOST_LISTED);
  const rest = `And ${count(unlisted.length, "more target")} on other pages.`;
  return html`
    <section class="notices elsewhere" aria-label="On other pages">
      ${notices}${unlisted.length > 0 && notice(gravest(unlisted.map(({ level }) => level)), rest)}
    </section>`;
}

/**
 * A target's risk, last assay and troubles, where they need attention.
 * @type {(stream: Stream, target: Target) => Concern}
 */
function concernAbout(stream, { variable, outlook }) {
  const side = outlook.last_assay?.side;
  /** @type {Concern[]} */
  const concerns = [
    riskOf({ variable, outlook }, new PlantClock(stream)),
    { level: side ? "alarm" : "calm", words: `Last assay ${side && SIDES[side]} spec` },
    ...troublesOf(stream, variable.name).map((trouble) => ({ level: levelOf(trouble), words: statusWords(trouble) })),
  ];
  const shown = concerns.filter(({ level }) => needsAttention(level));
  const words = new Set(shown.map((concern) => concern.words));
  return { level: gravest(shown.map(({ level }) => level)), words: [...words].join(" · ") };
}
