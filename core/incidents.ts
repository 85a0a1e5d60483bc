interface IncidentKind {
  headline: string;
  /** False when every part of Forgehand still runs. */
  isOutage: boolean;
}

/** By what an incident's name has before any colon. */
const KINDS: Record<string, IncidentKind> = {
  model: { headline: 'A provider is failing.', isOutage: true },
  forge: { headline: 'The forge is failing.', isOutage: true },
  temporal: { headline: 'Temporal is failing.', isOutage: true },
  engine: { headline: 'The container engine is failing.', isOutage: true },
  database: { headline: 'The database is failing.', isOutage: true },
  token: { headline: 'A bot’s token is refused.', isOutage: true },
  config: { headline: 'The config file is not in force.', isOutage: false },
  schedule: { headline: 'A schedule is failing.', isOutage: false },
  notify: { headline: 'Notifications are failing.', isOutage: false },
};

export const kindOfIncident = (name: string): IncidentKind =>
  KINDS[name.replace(/:.*/, '')] ?? { headline: 'Something is failing.', isOutage: true };
