import { ENDS_WORKER } from '../faults.ts';

/** Each request gives the one notification that says how it ended. */
export async function checkNotifications({ operator }, faults, requests) {
  const titles = await operator.titles();
  const problems = [];
  const isReviewed = (issue) =>
    requests.some(({ kind, place, number }) => kind === 'review' && issue === `${place.repo}#${number}`);
  const expected = requests.map(({ kind, cap, place, number, pull }) => {
    const issue = `${place.repo}#${kind === 'review' ? pull : number}`;
    const title = `${issue} ${cap ? 'stopped at a cap' : kind === 'question' ? 'is done' : 'is ready'}`;
    let [least, most] = [1, 1];
    // A restore loses the outbox. And work whose end the forge did not yet show runs, and so ends, again.
    for (const { replaced } of faults) {
      const item = replaced?.items.find((one) => one.issue === issue && ['completed', 'capped'].includes(one.status));
      if (item && !replaced.titles.includes(title)) least = 0;
      else if (item && !item.isShown) most++;
    }
    const count = titles.filter((one) => one === title).length;
    if (count < least || count > most) problems.push(`ntfy got "${title}" ${count} times`);
    return title;
  });
  // A restore that finds only the pull request cannot know that a bot reviews it, and tells the person.
  const unsure = faults
    .flatMap(({ replaced }) => replaced?.items ?? [])
    .filter(({ status, isShown, issue }) => isReviewed(issue) && (status === 'running' || !isShown))
    .map(({ issue }) => `${issue} is ready`);
  const others = titles.filter((title) => !expected.includes(title) && !unsure.includes(title));
  return [...problems, ...others.map((title) => `ntfy got "${title}", which nothing called for`)];
}

/** The operator heard of each long fault by its name while it lasted, and then of its end. */
export function checkTelling({ operator }, faults) {
  return faults.flatMap(({ kind, told, toldAs, untold = [], at, endedAt }) => {
    const problems = untold.map(
      (way) => `${kind}: no ${way === 'notice' ? 'notice' : 'answer of /readyz'} named ${told.join(' or ')}`,
    );
    // Only a worker that lives through an outage of the database knows of it afterwards.
    const isForgotten = faults.some(
      (other) =>
        other.at > at &&
        (other.kind === 'restore' ||
          (toldAs === 'database' && ENDS_WORKER.includes(other.kind) && other.at < endedAt + 5000)),
    );
    if (toldAs && !isForgotten && !operator.wasToldOfEnd(toldAs, at)) problems.push(`${kind}: its end was never told`);
    return problems;
  });
}
