// A target's models, newest first, and the button that asks for another.

import { useContext, useState } from "preact/hooks";
import { asProblem } from "../../api/request.js";
import { retrain } from "../../api/routes.js";
import { ABSENT, figure, percent } from "../../format/numbers.js";
import { PlantClock, span } from "../../format/times.js";
import { html, scroller, table } from "../../parts/html.js";
import { notice } from "../../parts/status.js";
import { amend, link } from "../../state/address.js";
import { Session } from "../../state/session.js";
import { TRAININGS_AT_ONCE, trainingsListed } from "./load.js";

/** @import { Model, Stream } from "../../api/types.js" */
/** @import { Markup } from "../../parts/html.js" */
/** @import { Address } from "../../state/address.js" */

/** @type {(props: {stream: Stream, models: Model[], address: Address, onAsked: () => void}) => Markup} */
export function TrainingsPanel({ stream, models, address, onAsked }) {
  const { scope } = useContext(Session);
  const [refusal, setRefusal] = useState("");
  const listed = trainingsListed(address);

  function trainNow() {
    setRefusal("");
    retrain(stream.name).then(onAsked, (thrown) => setRefusal(asProblem(thrown).message));
  }
  const showOlder = () => amend({ trainings: String(listed + TRAININGS_AT_ONCE) });

  const list = trainingTable(models.slice(0, listed), address, new PlantClock(stream));
  return html`
    <section class="card wide">
      <div class="title">
        <h2>Trainings</h2>
        <button hidden=${scope === "read"} onClick=${trainNow}>
          ${stream.training_due ? "Training is due…" : "Train now"}
        </button>
      </div>
      <div role="alert">${refusal && notice("caution", refusal)}</div>
      ${scroller("Trainings", models.length ? list : html`<p class="facts">None yet.</p>`)}
      <button hidden=${models.length <= listed} onClick=${showOlder}>Show older</button>
    </section>`;
}

/** @type {(models: Model[], address: Address, clock: PlantClock) => Markup} */
function trainingTable(models, address, clock) {
  const rows = models.map((model) => {
    const [next] = model.scores;
    const href = link({ ...address, variable: model.variable, model: model.active ? undefined : String(model.id) });
    return [
      html`<a href=${href}>Model ${model.id}</a>${model.active && html`<span class="tag">serving</span>`}`,
      clock.full(model.trained_at),
      model.method,
      model.rows.toLocaleString("en"),
      `${model.inputs.length} of ${model.candidates}`,
      next ? `${figure(next.mae)} at ${span(next.horizon * clock.interval)}` : ABSENT,
      percent(next?.skill),
    ];
  });
  return table(["Model", "Trained", "Method", "Rows", "Kept", "Held-out error", "Held-out skill"], rows);
}
