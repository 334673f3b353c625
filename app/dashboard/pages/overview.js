// Every stream, with trouble first.

import { h } from "preact";
import { useContext, useState } from "preact/hooks";
import { checkReadiness, listStreams } from "../api/routes.js";
import { ABSENT, count } from "../format/numbers.js";
import { age, PlantClock } from "../format/times.js";
import { field, html } from "../parts/html.js";
import { Page } from "../parts/page.js";
import { badge, byGravity, gravest, isOffSpec, levelOf, needsAttention, streamBadges } from "../parts/status.js";
import { asReported, SIDES } from "../plant/assays.js";
import { riskOf } from "../plant/risk.js";
import { outageIn, targetsOf } from "../plant/stream.js";
import { link } from "../state/address.js";
import { useForm } from "../state/form.js";
import { PAUSE_MS, usePolling } from "../state/polling.js";
import { Session } from "../state/session.js";

/** @import { Outlook, Stream, Variable } from "../api/types.js" */
/** @import { Markup } from "../parts/html.js" */
/** @import { Level } from "../parts/status.js" */
/** @import { Risk } from "../plant/risk.js" */
/** @typedef {Stream & {level: Level}} RankedStream */

const STREAMS_AT_ONCE = 50;
const TARGETS_A_STREAM = 6;
const PAUSE_MS_A_STREAM = 15;

/** @type {() => Promise<{streams: RankedStream[], failure: Error | null}>} */
async function loadOverview() {
  const streams = (await listStreams()).map((stream) => {
    const clock = new PlantClock(stream);
    const risks = targetsOf(stream).map((target) => riskOf(target, clock).level);
    return {
      ...stream,
      level: gravest([isOffSpec(stream) ? "alarm" : "calm", ...stream.health.map(levelOf), ...risks]),
    };
  });
  // Every stream tells of an outage. Without one, the service has to be asked.
  if (!streams.length) await checkReadiness();
  return { streams: streams.sort(byGravity), failure: streams.map(outageIn).find(Boolean) ?? null };
}

/** @returns {Markup} */
export function OverviewPage() {
  const { scope } = useContext(Session);
  const { answer, connection } = usePolling(loadOverview, null, ({ streams }) =>
    Math.max(PAUSE_MS, PAUSE_MS_A_STREAM * streams.length),
  );
  const form = useForm({ search: "" });
  const [most, setMost] = useState(STREAMS_AT_ONCE);

  const streams = answer?.streams ?? [];
  const found = streams.filter((stream) => stream.name.toLowerCase().includes(form.values.search.toLowerCase()));
  const nothing = streams.length ? "No stream has that in its name." : noStreamYet(scope === "admin");
  const content = html`
    <div class="narrow">
      <div class="heading">
        <div><h1>Streams</h1><p class="facts">${streams.length > 0 && tally(streams)}</p></div>
        <div class="controls">${field("Find a stream", html`<input type="search" ...${form.bind("search")} />`)}</div>
      </div>
      <ul class="streams">
        ${found.slice(0, most).map(streamRow)}
        ${answer && !found.length && html`<li class="card empty">${nothing}</li>`}
      </ul>
      <button hidden=${found.length <= most} onClick=${() => setMost(most + STREAMS_AT_ONCE)}>
        Show more (${found.length - most} left)
      </button>
    </div>`;
  return h(Page, { title: "Streams", connection }, content);
}

/** @type {(streams: RankedStream[]) => string} */
function tally(streams) {
  const troubled = streams.filter((stream) => needsAttention(stream.level)).length;
  return `${count(streams.length, "stream")}, ${troubled || "none"} ${troubled > 1 ? "need" : "needs"} attention`;
}

/** @type {(mayCreate: boolean) => Markup} */
function noStreamYet(mayCreate) {
  if (!mayCreate) return "This key reaches no stream yet.";
  return html`
    <h2>No streams yet</h2>
    <p>Start from the history that your lab already keeps, as a CSV or Excel file.</p>
    <a class="button primary" href=${link({ view: "upload" })}>Load a lab file</a>`;
}

/** @type {(stream: RankedStream) => Markup} */
function streamRow(stream) {
  const clock = new PlantClock(stream);
  const times = stream.outlook.flatMap((outlook) => outlook.last_assay?.time ?? []).map(Date.parse);
  const newest = times.length ? `last assay ${age(Math.max(...times))} ago` : "no assays yet";
  const targets = targetsOf(stream)
    .map((target) => ({ ...target, risk: riskOf(target, clock) }))
    .map((target) => ({ ...target, level: target.outlook.last_assay?.side ? "alarm" : target.risk.level }))
    .sort(byGravity);
  const unlisted = targets.length - TARGETS_A_STREAM;
  const trouble = stream.health.find((each) => levelOf(each) === "caution") ?? stream.health[0];
  return html`
    <li key=${stream.name} class="card ${stream.level}">
      <div>
        <h2><a href=${link({ stream: stream.name })}>${stream.name}</a></h2>
        <p class="facts">Every ${clock.every} · ${newest}</p>
      </div>
      <ul class="latest">
        ${targets.slice(0, TARGETS_A_STREAM).map(latest)}
        ${unlisted > 0 && html`<li class="note">and ${unlisted} more</li>`}
      </ul>
      <p class="health">
        ${streamBadges(stream, trouble?.status)}
        ${trouble && html`<span>${clock.retell(trouble.message)}</span>`}
        ${stream.health.length > 1 && html`<span class="note">And ${stream.health.length - 1} more.</span>`}
      </p>
    </li>`;
}

/** @type {(target: {variable: Variable, outlook: Outlook, risk: Risk}) => Markup} */
function latest({ variable, outlook: { last_assay: last }, risk }) {
  return html`
    <li>
      <span class="label">${variable.name}</span>
      <span class="value">${last ? [asReported(last, variable), html`<small>${variable.unit}</small>`] : ABSENT}</span>
      ${last?.side && badge("alarm", `${SIDES[last.side]} spec`)}
      ${risk.level !== "calm" && badge(risk.level, risk.words)}
    </li>`;
}
