import { isAllowedRepo } from '../../config/repos.ts';
import { LastingError, messageOf, OutageError } from '../../core/errors.ts';
import { issueRef } from '../../core/ledger.ts';
import { botTypeOf } from '../../core/people.ts';
import { CLOCK_MARGIN_MS } from '../../core/period.ts';
import { type BotText, type ShownWork, shownWork } from '../../core/shown-work.ts';
import { hasEnded, STATUSES } from '../../core/work-item.ts';
import { asAnyBot, forgeOf } from '../../forge/bots.ts';
import { type Forge, isRefusal } from '../../forge/client.ts';
import { getIssue, listComments, searchChangedIssues } from '../../forge/issues.ts';
import type { Issue } from '../../forge/models.ts';
import { getPull } from '../../forge/pulls.ts';
import type { ShownPull } from '../../store/recovery/catch-up.ts';
import { getSession, type SessionRow, sessionsAt } from '../../store/work/sessions.ts';
import { itemsIn } from '../../store/work/work-items.ts';
import { readEarlierComments } from '../relay/earlier-comments.ts';
import { Owners } from '../relay/owners.ts';
import { type Reading, readIssue } from '../relay/read-issue.ts';
import type { CoordinatorWithLog } from '../relay/relay.ts';

/** One issue that cannot be read must not hold all work for ever. */
const MAX_TRIES = 5;

interface Place {
  repo_id: number;
  repo: string;
  number: number;
}

/** What the forge shows of the time after a backup. The maps are by `issueRef`. */
export interface Evidence {
  work: ShownWork[];
  readings: Map<string, Reading>;
  pulls: Map<string, ShownPull>;
}

const refOf = ({ repo_id, number }: Place) => issueRef(repo_id, number);

const placesOf = ({ repo_id, repo, number, pull_number }: SessionRow): Place[] =>
  [number, pull_number].flatMap((one) => (one === null ? [] : { repo_id, repo, number: one }));

/** Reads each issue once, however often an outage makes the recovery start again. */
export class EvidenceReader {
  readonly coordinator: CoordinatorWithLog;
  readonly #changed = new Map<string, Place[]>();
  readonly #faults = new Map<string, number>();
  readonly #texts = new Map<string, BotText[]>();
  readonly #readings = new Map<string, Reading>();
  readonly #pulls = new Map<string, ShownPull>();

  constructor(coordinator: CoordinatorWithLog) {
    this.coordinator = coordinator;
  }

  async read(since: number): Promise<Evidence> {
    const { store, config } = this.coordinator;
    const changed = await this.#search(since - CLOCK_MARGIN_MS);
    // Editing a status comment does not count as a change of its issue.
    const unended = itemsIn(
      store,
      STATUSES.filter((status) => !hasEnded(status)),
    );
    const sessions = [
      ...unended.map(({ session_id }) => getSession(store, session_id)),
      ...changed.flatMap(({ repo_id, number }) => sessionsAt(store, repo_id, number)),
    ];
    for (const place of [...changed, ...sessions.flatMap(placesOf)]) {
      if (!this.#texts.has(refOf(place))) this.#texts.set(refOf(place), await this.#readOrPassOver(place));
    }
    const work = shownWork([...this.#texts.values()].flat()).filter(({ type }) => Object.hasOwn(config.types, type));
    return { work, readings: this.#readings, pulls: this.#pulls };
  }

  async #search(after: number): Promise<Place[]> {
    const { config } = this.coordinator;
    let refusal: unknown;
    for (const type of Object.keys(config.types).filter((one) => !this.#changed.has(one))) {
      try {
        const forge = forgeOf(config, type);
        const { owners } = await new Owners(this.coordinator).of(forge);
        const issues: Issue[] = [];
        for (const owner of owners ?? [undefined]) issues.push(...(await searchChangedIssues(forge, after, owner)));
        const places = issues.map(({ repository, number }) => ({
          repo_id: repository.id,
          repo: repository.full_name,
          number,
        }));
        this.#changed.set(
          type,
          places.filter(({ repo }) => isAllowedRepo(config, repo)),
        );
      } catch (error) {
        if (!(error instanceof LastingError)) throw error;
        refusal = error;
      }
    }
    // One bot's bad token holds up no other, but with none the forge would seem to show nothing.
    if (refusal && this.#changed.size === 0) throw refusal;
    return [...this.#changed.values()].flat();
  }

  async #readOrPassOver(place: Place): Promise<BotText[]> {
    try {
      return await asAnyBot(this.coordinator.config, (forge) => this.#readPlace(forge, place));
    } catch (error) {
      if (error instanceof OutageError) throw error;
      const tries = (this.#faults.get(refOf(place)) ?? 0) + 1;
      this.#faults.set(refOf(place), tries);
      if (!(error instanceof LastingError) && tries < MAX_TRIES) throw error;
      if (!isRefusal(error, 404))
        this.coordinator.log.warn(
          `Work on ${place.repo}#${place.number} after the backup may be done again: ${messageOf(error)}`,
        );
      return [];
    }
  }

  async #readPlace(forge: Forge, place: Place): Promise<BotText[]> {
    const { coordinator } = this;
    const { repo, number } = place;
    const issue = await getIssue(forge, repo, number);
    const comments = await listComments(forge, repo, number);
    const written = [
      { ...issue, comment_id: undefined },
      ...comments.map((one) => ({ ...one, comment_id: one.id, title: undefined })),
    ];
    const texts = written.flatMap(({ user, comment_id, title, body, created_at, updated_at }) => {
      const type = botTypeOf(coordinator.config, user?.login ?? '');
      return type ? { ...place, type, url: issue.html_url, comment_id, title, body, created_at, updated_at } : [];
    });
    // An issue on which no bot has posted is left to the poll.
    if (texts.length === 0) return [];

    if (issue.pull_request && botTypeOf(coordinator.config, issue.user?.login ?? '')) {
      const { html_url, merged, state, head } = await getPull(forge, repo, number);
      const pull = { number, url: html_url, branch: head.ref, head: head.sha };
      this.#pulls.set(refOf(place), { ...pull, state: merged ? 'merged' : state });
    }
    const reading = await readIssue(coordinator, forge, repo, number);
    this.#readings.set(refOf(place), { ...reading, earlier: await readEarlierComments(coordinator, forge, reading) });
    return texts;
  }
}
