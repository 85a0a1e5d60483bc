import type { Database } from 'better-sqlite3';
import { ConflictError } from '../core/errors.ts';
import agents from './migrations/001-agents.ts';
import ledger from './migrations/002-ledger.ts';
import mail from './migrations/003-mail.ts';
import skills from './migrations/004-skills.ts';
import tokens from './migrations/005-tokens.ts';
import reports from './migrations/006-reports.ts';
import dashboard from './migrations/007-dashboard.ts';
import totals from './migrations/008-totals.ts';
import snapshots from './migrations/009-snapshots.ts';
import reservations from './migrations/010-reservations.ts';
import cursors from './migrations/011-cursors.ts';
import providers from './migrations/012-providers.ts';
import evidence from './migrations/013-evidence.ts';
import reposRead from './migrations/014-repos-read.ts';
import reminders from './migrations/015-reminders.ts';
import escalations from './migrations/016-escalations.ts';
import services from './migrations/017-services.ts';
import replies from './migrations/018-replies.ts';
import reviews from './migrations/019-reviews.ts';
import unasked from './migrations/020-unasked.ts';
import splits from './migrations/021-splits.ts';
import schedules from './migrations/022-schedules.ts';
import outcomes from './migrations/023-outcomes.ts';
import notifications from './migrations/024-notifications.ts';
import requestKeys from './migrations/025-request-keys.ts';
import deliveryOutcomes from './migrations/026-delivery-outcomes.ts';
import logins from './migrations/027-logins.ts';
import repoNames from './migrations/028-repo-names.ts';
import requestIds from './migrations/029-request-ids.ts';
import firingJoins from './migrations/030-firing-joins.ts';

/** Append only: a released migration never changes. */
const MIGRATIONS = [
  agents,
  ledger,
  mail,
  skills,
  tokens,
  reports,
  dashboard,
  totals,
  snapshots,
  reservations,
  cursors,
  providers,
  evidence,
  reposRead,
  reminders,
  escalations,
  services,
  replies,
  reviews,
  unasked,
  splits,
  schedules,
  outcomes,
  notifications,
  requestKeys,
  deliveryOutcomes,
  logins,
  repoNames,
  requestIds,
  firingJoins,
];

export function migrate(db: Database): void {
  const version = () => Number(db.pragma('user_version', { simple: true }));
  if (version() > MIGRATIONS.length) {
    throw new ConflictError(
      `${db.name} was written by a newer Forgehand (format ${version()}; this one reads up to ${MIGRATIONS.length}). ` +
        'Upgrade Forgehand, or restore a backup made by this version.',
    );
  }
  if (version() === MIGRATIONS.length) return;
  db.transaction(() => {
    for (const sql of MIGRATIONS.slice(version())) db.exec(sql);
    db.pragma(`user_version = ${MIGRATIONS.length}`);
  }).immediate();
}
