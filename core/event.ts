import * as z from 'zod';

export const EventEnvelope = z.object({
  id: z.uuid(),
  /** The event's place in the log; it only rises. */
  seq: z.int(),
  type: z.string().min(1),
  /** UTC milliseconds. */
  at: z.int(),
  /** `user:<login>`, `bot:<login>`, `operator:<who>`, `agent:<tool>:<model>` or `system`. */
  actor: z.string().min(1),
  company_id: z.uuid().nullable(),
  work_item_id: z.uuid().nullable(),
  data: z.record(z.string(), z.unknown()),
});
export type EventEnvelope = z.infer<typeof EventEnvelope>;

export const SYSTEM = 'system';
