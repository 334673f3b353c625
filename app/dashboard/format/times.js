// Times on the plant's clock, whatever the browser's own time zone. All are epoch milliseconds.

import { ABSENT } from "./numbers.js";

const [SECOND, MINUTE, HOUR, DAY] = [1000, 60_000, 3_600_000, 86_400_000];
/** @type {[number, string][]} */
const UNITS = [
  [365 * DAY, "years"],
  [DAY, "days"],
  [HOUR, "h"],
  [MINUTE, "min"],
];
const MONTHS = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split(" ");
const TICK_STEPS = [
  ...[SECOND, MINUTE].flatMap((unit) => [1, 2, 5, 10, 15, 30].map((count) => count * unit)),
  ...[1, 2, 3, 6, 12].map((count) => count * HOUR),
  ...[1, 2, 4, 7, 14, 28, 56, 91, 182, 364, 1820, 9100].map((count) => count * DAY),
];

/**
 * An ISO 8601 duration, as the service writes one.
 * @type {(text: string) => number}
 */
function duration(text) {
  const parts = text.match(/^P(?:(\d+)D)?(?:T(?:(\d+)H)?(?:(\d+)M)?(?:(\d+)S)?)?$/)?.slice(1) ?? [];
  return [DAY, HOUR, MINUTE, SECOND].reduce((sum, unit, place) => sum + unit * Number(parts[place] ?? 0), 0);
}

/**
 * A length of time in its largest sensible unit.
 * @type {(length: number) => string}
 */
export function span(length) {
  const [unit, name] = UNITS.find(([each]) => length >= 2 * each || length === each) ?? [SECOND, "s"];
  return length === unit ? `1 ${name.replace(/(.)s$/, "$1")}` : `${Math.round((10 * length) / unit) / 10} ${name}`;
}

/**
 * Roughly how long ago.
 * @type {(time: number) => string}
 */
export function age(time) {
  const length = Math.max(0, Date.now() - time);
  const unit = [365 * DAY, DAY, HOUR, MINUTE].find((each) => length >= 2 * each) ?? SECOND;
  return span(Math.floor(length / unit) * unit);
}

/** @typedef {{name: string, offsets: Intl.DateTimeFormat}} Zone */

/** @type {Map<string, Zone>} */
const zones = new Map();

/** @type {(name: string) => Zone} */
function zoneNamed(name) {
  try {
    const zone = zones.get(name) ?? {
      name,
      offsets: new Intl.DateTimeFormat("en", { timeZone: name, timeZoneName: "longOffset" }),
    };
    zones.set(name, zone);
    return zone;
  } catch {
    return zoneNamed("UTC"); // a zone newer than the browser; the page names the one that it shows
  }
}

export class PlantClock {
  #offsets;

  /** @param {{timezone?: string | null, interval: string}} settings */
  constructor({ timezone, interval }) {
    const zone = zoneNamed(timezone ?? "UTC");
    this.zone = zone.name;
    this.#offsets = zone.offsets;
    this.interval = duration(interval);
    this.every = { [HOUR]: "hour", [DAY]: "day" }[this.interval] ?? span(this.interval);
  }

  /** @type {(time: number) => number} */
  #offset(time) {
    const [, sign, hours = 0, minutes = 0] = this.#offsets.format(time).match(/GMT(?:([-+−])(\d+):(\d+))?/) ?? [];
    return (sign === "+" ? 1 : -1) * (Number(hours) * HOUR + Number(minutes) * MINUTE);
  }

  /** @type {(time: number, withSeconds?: boolean) => {day: string, hour: string}} */
  #read(time, withSeconds = this.interval % MINUTE > 0) {
    const wall = new Date(time + this.#offset(time));
    const year = wall.getUTCFullYear() === new Date().getUTCFullYear() ? "" : ` ${wall.getUTCFullYear()}`;
    return {
      day: `${wall.getUTCDate()} ${MONTHS[wall.getUTCMonth()]}${year}`,
      hour: wall.toISOString().slice(11, withSeconds ? 19 : 16),
    };
  }

  /**
   * The day and the hour. Takes milliseconds or ISO 8601.
   * @type {(time: number | string) => string}
   */
  full(time) {
    const { day, hour } = this.#read(new Date(time).getTime());
    return `${day} ${hour}`;
  }

  /**
   * A slot, without the day if that is today, and without the hour if slots are whole days.
   * @type {(time: string | null) => string}
   */
  slot(time) {
    if (time == null) return ABSENT;
    const { day, hour } = this.#read(new Date(time).getTime());
    if (this.interval % DAY === 0) return day;
    return day === this.#read(Date.now()).day ? hour : `${day} ${hour}`;
  }

  /**
   * The service's messages name times in UTC.
   * @type {(message: string) => string}
   */
  retell(message) {
    return message.replace(/\d{4}-[01]\d-[0-3]\dT[\d:.]+Z/g, (time) => (Date.parse(time) ? this.full(time) : time));
  }

  /**
   * At most `most` round times from `start` to `end`, each with the lines of its label.
   * @type {(start: number, end: number, most: number) => {time: number, lines: string[]}[]}
   */
  ticks(start, end, most) {
    const step = TICK_STEPS.find((each) => (end - start) / each <= most) ?? Math.max(...TICK_STEPS);
    const ticks = [];
    let lastDay = "";
    for (let wall = Math.ceil((start + this.#offset(start)) / step) * step; ; wall += step) {
      const time = wall - this.#offset(wall - this.#offset(wall));
      if (time > end) return ticks;
      const { day, hour } = this.#read(time, step < MINUTE);
      ticks.push({ time, lines: step >= DAY ? [day] : day === lastDay ? [hour] : [hour, day] });
      lastDay = day;
    }
  }
}
