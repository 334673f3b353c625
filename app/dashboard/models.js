// A target's model: what the reduction kept, what moves the forecast, how accurate it is, and its trainings.

import { accuracyPanel } from "./accuracy.js";
import { get, send, streamPath } from "./api.js";
import { fill, h, scroller, table } from "./dom.js";
import { layoutOf, periodAround, periodChoice, streamFrame, targetsOf } from "./frame.js";
import { causeBars, lagMap } from "./kept.js";
import { count, figure, percent } from "./numbers.js";
import { amend, choice, link, refreshNow, route } from "./route.js";
import { notice, troubleNotice } from "./status.js";
import { PlantClock, span } from "./times.js";

const TRAININGS_AT_ONCE = 10;

export function modelsPage(name, key) {
  const frame = streamFrame(name, "models", key);
  const [troubles, refusal, keptFacts, causes] = [
    h("div.notices"),
    h("div", { role: "alert" }),
    h("p.facts"),
    h("div"),
  ];
  const [map, trainings, accuracy] = [scroller("Variables and lags"), scroller("Trainings"), accuracyPanel()];
  const older = h(
    "button",
    { hidden: true, onclick: () => amend({ trainings: wantedTrainings() + TRAININGS_AT_ONCE }) },
    "Show older",
  );
  const retrain = h("button", { hidden: key.scope === "read", onclick: trainNow }, "Train now");
  const panels = h(
    "div.panels",
    { hidden: true },
    h("section.card", h("h2", "What the reduction kept"), keptFacts, map),
    h("section.card", h("h2", "What moves the forecast now"), causes),
    accuracy.element,
    h("section.card.wide", h("div.title", h("h2", "Trainings"), retrain), refusal, trainings, older),
  );
  let layout, choices, loaded, known;

  async function trainNow() {
    fill(refusal);
    await send("POST", streamPath(name, "/retrain")).then(refreshNow, (error) =>
      fill(refusal, notice("caution", error.message)),
    );
  }

  async function load() {
    const stream = await get(streamPath(name));
    if (layout !== layoutOf(stream)) {
      layout = layoutOf(stream);
      const names = targetsOf(stream).map((target) => [target.name, target.name]);
      choices = [choice("Target", "variable", names), periodChoice(stream, 168)];
      frame.controls.replaceChildren(...choices);
    }
    const [variable, slots] = choices.map((each) => each.control.value);
    const forecasts = variable ? await get("predict", { stream: name, variable, explain: true }) : [];
    const wanted = JSON.stringify([stream.revision, forecasts[0]?.model, variable, slots, wantedTrainings()]);
    let { models = [], scores = [] } = known ?? {};
    if (variable && loaded !== wanted) {
      const period = forecasts[0]?.origin && periodAround(forecasts[0].origin, slots, stream);
      [models, scores] = await Promise.all([
        get(streamPath(name, "/models"), { variable, limit: wantedTrainings() + 1 }),
        period ? get(streamPath(name, "/accuracy"), { variable, ...period }) : [],
      ]);
    }
    [loaded, known] = [wanted, { stream, variable, forecasts, models, scores }];
  }

  async function draw() {
    if (!known) return;
    const { stream, variable, forecasts, models, scores } = known;
    const clock = new PlantClock(stream);
    frame.draw(stream);
    panels.hidden = !variable;
    fill(
      troubles,
      stream.health.filter((each) => each.variable === variable).map((each) => troubleNotice(each, clock)),
    );
    const model = models.find((each) => String(each.id) === route().get("model")) ?? models.find((each) => each.active);
    fill(keptFacts, model ? describe(model, clock) : "No model serves yet.");
    fill(map, model && lagMap(model, stream, clock));
    fill(causes, causeBars(forecasts, clock));
    fill(
      trainings,
      models.length ? trainingTable(models.slice(0, wantedTrainings()), clock) : h("p.facts", "None yet."),
    );
    older.hidden = models.length <= wantedTrainings();
    retrain.textContent = stream.training_due ? "Training is due…" : "Train now";
    await accuracy.draw(scores, clock);
  }

  return { title: `${name} models`, element: h("div", frame.elements, troubles, panels), load, draw };
}

const wantedTrainings = () => Math.max(parseInt(route().get("trainings")) || 0, TRAININGS_AT_ONCE);

const describe = (model, clock) =>
  `Model ${model.id}${model.active ? "" : ", which no longer serves,"} kept ${model.inputs.length} of ` +
  `${count(model.candidates, "attribute")}. It was trained on ${clock.full(model.trained_at)}.`;

function trainingTable(models, clock) {
  const row = (model) => {
    const [next] = model.scores;
    const href = link({
      ...Object.fromEntries(route()),
      variable: model.variable,
      model: model.active ? null : model.id,
    });
    return [
      [h("a", { href }, `Model ${model.id}`), model.active && h("span.tag", "serving")],
      clock.full(model.trained_at),
      model.method,
      model.rows.toLocaleString("en"),
      `${model.inputs.length} of ${model.candidates}`,
      figure(next?.mae),
      percent(next?.skill),
    ];
  };
  const ahead = span(clock.interval);
  return table(
    ["Model", "Trained", "Method", "Rows", "Kept", `Held-out error at ${ahead}`, "Held-out skill"],
    models.map(row),
  );
}
