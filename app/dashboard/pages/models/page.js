// A target's model: what the reduction kept, what moves the forecast, how accurate it is, and its trainings.

import { h } from "preact";
import { PlantClock } from "../../format/times.js";
import { choiceField } from "../../parts/choice.js";
import { StreamHeading } from "../../parts/heading.js";
import { html } from "../../parts/html.js";
import { Page } from "../../parts/page.js";
import { troubleNotices } from "../../parts/status.js";
import { limitsOf } from "../../plant/assays.js";
import { troublesOf } from "../../plant/stream.js";
import { usePolling } from "../../state/polling.js";
import { accuracyPanel } from "./accuracy.js";
import { causesPanel } from "./causes.js";
import { keptPanel } from "./kept.js";
import { choicesFor, loadModels } from "./load.js";
import { TrainingsPanel } from "./trainings.js";

/** @import { Markup } from "../../parts/html.js" */
/** @import { Address } from "../../state/address.js" */
/** @import { Models } from "./load.js" */

/** @type {(props: {name: string, address: Address}) => Markup} */
export function ModelsPage({ name, address }) {
  const { answer, shown, connection, refresh } = usePolling(loadModels, { name, address });
  const choices = answer ? Object.values(choicesFor(answer.stream)) : [];
  const controls = choices.map((choice) => choiceField(choice, shown.address));
  return h(
    Page,
    { title: `${name} models`, connection },
    h(StreamHeading, { address, stream: answer?.stream, controls }),
    answer?.variable && panels(answer, address, refresh),
  );
}

/** @type {(answer: Models, address: Address, refresh: () => void) => Markup} */
function panels({ stream, variable, forecasts, models, scores }, address, refresh) {
  const clock = new PlantClock(stream);
  const target = stream.variables.find((each) => each.name === variable);
  const model = models.find((each) => String(each.id) === address.model) ?? models.find((each) => each.active);
  return html`
    ${troubleNotices(troublesOf(stream, variable), clock)}
    <div class="panels">
      ${keptPanel(model, stream, clock)}
      ${causesPanel(forecasts, limitsOf(target), clock)}
      ${accuracyPanel(scores, clock)}
      ${h(TrainingsPanel, { stream, models, address, onAsked: refresh })}
    </div>`;
}
