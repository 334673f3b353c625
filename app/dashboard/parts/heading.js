// What a stream's pages share: the heading, the tabs and the choice of period.

import { useContext } from "preact/hooks";
import { PlantClock, span } from "../format/times.js";
import { troublesOf, usualGap } from "../plant/stream.js";
import { linkWithin } from "../state/address.js";
import { Session } from "../state/session.js";
import { html } from "./html.js";
import { streamBadges, troubleNotices } from "./status.js";

/** @import { Stream } from "../api/types.js" */
/** @import { Address } from "../state/address.js" */
/** @import { Choice } from "./choice.js" */
/** @import { Markup } from "./html.js" */

const PERIODS_IN_GAPS = [24, 48, 168, 720];

/** @type {(stream: Stream, usual: number) => Choice} */
export function periodChoice(stream, usual) {
  return {
    label: "Period",
    part: "slots",
    offered: PERIODS_IN_GAPS.map((gaps) => [String(gaps), span(gaps * usualGap(stream))]),
    usual: String(usual),
  };
}

/** @type {(props: {address: Address, stream?: Stream, controls: Markup}) => Markup} */
export function StreamHeading({ address, stream, controls }) {
  const { scope } = useContext(Session);
  /** @type {(text: string, view?: string) => Markup} */
  function tab(text, view) {
    const href = linkWithin(address, { view });
    return html`<a href=${href} aria-current=${view === address.view ? "page" : null}>${text}</a>`;
  }
  return html`
    <div class="heading">
      <div>
        <div class="title"><h1>${address.stream}</h1><span>${stream && streamBadges(stream)}</span></div>
        <p class="facts">${stream && factsOf(stream)}</p>
      </div>
      <nav class="tabs" aria-label="Stream">
        ${tab("Forecasts")}${tab("Models", "models")}${scope !== "read" && tab("Add data", "upload")}
      </nav>
      <div class="controls">${controls}</div>
    </div>
    ${stream && troubleNotices(troublesOf(stream, null), new PlantClock(stream))}`;
}

/** @type {(stream: Stream) => string} */
function factsOf(stream) {
  const clock = new PlantClock(stream);
  const facts = [`Every ${clock.every}`, `${span(stream.horizon * clock.interval)} ahead`, `times in ${clock.zone}`];
  if (stream.training_due) facts.push("training is due");
  return facts.join(" · ");
}
