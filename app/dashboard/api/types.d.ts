// The service's documents, each named through the route that carries it.
// `make lint` generates `paths` from the OpenAPI document, so a change to a reply is checked against every use of it.

import type { paths } from "../../../build/openapi.js";

type Reply<Operation> = Operation extends { responses: { 200: { content: { "application/json": infer Body } } } }
  ? Body
  : never;
type Got<Path extends keyof paths> = Reply<paths[Path]["get"]>;

export type QueryOf<Path extends keyof paths> = paths[Path]["get"] extends { parameters: { query?: infer Query } }
  ? Query
  : never;

export type Access = Got<"/key">;
export type Stream = Got<"/streams/{stream}">;
export type Variable = Stream["variables"][number];
export type Trouble = Stream["health"][number];
export type Outlook = Stream["outlook"][number];
export type LastAssay = NonNullable<Outlook["last_assay"]>;
export type Status = Stream["status"];
type Prediction = Got<"/predict">[number];
/** It has `contributions` if it was asked for with `explain`. */
export type Forecast = Prediction & Partial<Extract<Prediction, { contributions: unknown }>>;
export type Assay = Got<"/streams/{stream}/assays">[number];
export type PastForecast = Got<"/streams/{stream}/forecasts">[number];
export type Accuracy = Got<"/streams/{stream}/accuracy">[number];
export type Model = Got<"/streams/{stream}/models">[number];

type PostAssays = paths["/streams/{stream}/assays"]["post"];
export type UploadQuery = NonNullable<PostAssays["parameters"]["query"]>;
export type Receipt = Reply<PostAssays>;
export type ProblemDocument = PostAssays["responses"]["default"]["content"]["application/problem+json"];
export type InputError = ProblemDocument["errors"][number];

type DryRun = Extract<Receipt, { dry_run: true }>;
type UnderstoodAs<Format> = Omit<Extract<DryRun["understood"], { format: Format }>, "format">;
/** A dry run's receipt. Which facts it tells of the file depends on the file's format. */
export type Preview = Omit<DryRun, "understood"> & { understood: Partial<UnderstoodAs<"csv"> & UnderstoodAs<"xlsx">> };

/** Variables are matched by name, and settings that are not given stay as they are. */
export type VariableChange = Pick<Variable, "name"> & Partial<Variable>;
