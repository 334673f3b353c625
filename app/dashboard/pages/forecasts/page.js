// A stream's forecasts: a card for each target.

import { h } from "preact";
import { choiceField } from "../../parts/choice.js";
import { StreamHeading } from "../../parts/heading.js";
import { html } from "../../parts/html.js";
import { Page } from "../../parts/page.js";
import { usePolling } from "../../state/polling.js";
import { targetCard } from "./card.js";
import { troubleElsewhere } from "./elsewhere.js";
import { choicesFor, loadForecasts } from "./load.js";

/** @import { Stream } from "../../api/types.js" */
/** @import { Markup } from "../../parts/html.js" */
/** @import { Address } from "../../state/address.js" */
/** @import { Forecasts } from "./load.js" */

/** @type {(props: {name: string, address: Address}) => Markup} */
export function ForecastsPage({ name, address }) {
  const { answer, shown, connection } = usePolling(loadForecasts, { name, address });
  const controls = answer && controlsFor(answer.stream, shown.address);
  return h(
    Page,
    { title: name, connection },
    h(StreamHeading, { address, stream: answer?.stream, controls }),
    answer && troubleElsewhere(answer, address),
    answer && cards(answer, address),
  );
}

/** @type {(stream: Stream, address: Address) => Markup} */
function controlsFor(stream, address) {
  const { first, slots, ahead, level } = choicesFor(stream);
  const choices = first.offered.length > 1 ? [first, slots, ahead, level] : [slots, ahead, level];
  return choices.map((choice) => choiceField(choice, address));
}

/** @type {(answer: Forecasts, address: Address) => Markup} */
function cards({ stream, targets }, address) {
  return html`
    <div class="targets">
      ${targets.map((target) => targetCard(stream, target, address))}
      ${!targets.length && html`<p class="card empty">This stream has no target to forecast.</p>`}
    </div>
    <ul class="legend" hidden=${!targets.some((target) => target.past)}>
      <li class="assay">Assay</li>
      <li class="forecast">Forecast and its band</li>
      <li class="past">Past forecast</li>
      <li class="spec">Spec limit</li>
      <li class="outside">Assay off spec</li>
      <li class="flagged">Flagged assay</li>
    </ul>`;
}
