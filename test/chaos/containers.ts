import { LABELS } from '../../activities/sandbox/container-spec.ts';
import { engineRequest } from '../../tools/engine-request.ts';

/** Notes the containers that run, twice a second. A second one for a job may be gone before its agent does any harm. */
export function watchContainers({ engine }) {
  const seen = new Map<string, Set<string>>();
  async function look() {
    const { body } = await engineRequest(engine.dockerHost, 'GET', '/v1.41/containers/json');
    for (const { Id, Names, Labels } of JSON.parse(body)) {
      const job = `${/-(setup|agent|check|export)/.exec(Names[0])[1]} of ${Labels[LABELS.workflow]} (${Labels[LABELS.attempt]})`;
      seen.set(job, (seen.get(job) ?? new Set<string>()).add(Id));
    }
  }
  // The engine is among the parts that are killed.
  const timer = setInterval(() => look().catch(() => {}), 500);
  return {
    stop: () => clearInterval(timer),
    problems: () => [
      ...(seen.size === 0 ? ['no container was ever seen running'] : []),
      ...[...seen]
        .filter(([, ids]) => ids.size > 1)
        .map(([job, ids]) => `the job ${job} ran in ${ids.size} containers`),
    ],
  };
}
