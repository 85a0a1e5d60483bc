import { useState } from 'preact/hooks';
import { messageOf } from '../../../core/errors.ts';
import { type SkillMode, skillMode } from '../../../core/skills.ts';
import { everyPage } from '../lib/api.ts';
import { useApp } from '../lib/app.ts';
import { useAll } from '../lib/data.ts';
import type { Place } from '../lib/place.ts';
import type { Agent, Skill, SkillAgentsResult } from '../lib/types.ts';
import { ActionButton, Empty, Notice, PageHead, Pending } from '../parts/basics.tsx';
import { DialogButton, Field, SearchFilter, type Values } from '../parts/forms.tsx';
import { Remove } from '../parts/remove.tsx';

const MODES: [SkillMode, string][] = [
  ['off', 'Off'],
  ['on_demand', 'On demand'],
  ['eager', 'Eager'],
];

/** An agent that keeps a skill because its list is "all". */
interface Skipped {
  skill: string;
  agent: string;
  list: 'skills' | 'skills_eager';
}

/** The whole assignment of one skill, with one agent's mode changed. */
function assignment(agents: Agent[], skill: string, changed: string, mode: SkillMode) {
  const named = (isIn: boolean, has: (agent: Agent) => boolean | undefined) =>
    agents.filter((agent) => (agent.name === changed ? isIn : has(agent))).map(({ name }) => name);
  return {
    agent_ids: named(mode !== 'off', ({ skills }) => skills?.includes(skill) ?? true),
    eager_ids: named(mode === 'eager', ({ skills_eager: eager }) => eager === true || eager?.includes(skill)),
  };
}

function SkippedNotice({ skipped, skills, close }: { skipped: Skipped; skills: Skill[]; close: () => void }) {
  const { change, tell } = useApp();
  const { skill, agent, list } = skipped;
  const listTheRest = async () => {
    const rest = skills.map(({ name }) => name).filter((name) => name !== skill);
    await change('PATCH', `agents/${encodeURIComponent(agent)}`, { [list]: rest });
    tell(`${agent} now has its own list, without ${skill}.`);
    close();
  };
  return (
    <Notice tone="warn">
      <p>
        <b>{agent} was skipped.</b> {list === 'skills' ? 'It may use all skills' : 'All its skills are eager'}, so{' '}
        {skill} cannot be taken out alone. You can give it a list of the others; skills added later will not be on it.
      </p>
      <div class="buttons">
        <ActionButton kind="primary" action={listTheRest}>
          Give it its own list
        </ActionButton>
        <button type="button" onClick={close}>
          Leave it
        </button>
      </div>
    </Notice>
  );
}

function AddSkill() {
  const { change } = useApp();
  const add = async (values: Values) => {
    const base64 = btoa(
      Array.from(new TextEncoder().encode(values('text')), (byte) => String.fromCharCode(byte)).join(''),
    );
    const { name } = await change<Skill>('POST', 'skills', { files: [{ path: 'SKILL.md', base64 }] });
    return `Added ${name}.`;
  };
  const hint = (
    <>
      For a skill with more files, run <code>forgehand skill add FOLDER</code>.
    </>
  );
  const placeholder = '---\nname: release-notes\ndescription: When to use it\n---\nWhat to do';
  return (
    <DialogButton label="Add skill…" kind="primary" title="Add a skill" submit="Add" action={add}>
      <Field label="SKILL.md" name="text" lines={10} required placeholder={placeholder} hint={hint} />
    </DialogButton>
  );
}

function Cell({ agent, skill, set }: { agent: Agent; skill: string; set: (mode: SkillMode) => Promise<void> }) {
  const { canAct, tell } = useApp();
  const [asked, setAsked] = useState<SkillMode>();
  const mode = asked ?? skillMode(agent, skill);
  const choose = ([chosen]: [SkillMode, string] = [mode, '']) => {
    setAsked(chosen);
    set(chosen)
      .catch((error) => tell(messageOf(error), 'bad'))
      .finally(() => setAsked(undefined));
  };
  return (
    <select
      class={mode}
      aria-label={`${skill} for ${agent.name}`}
      disabled={!canAct}
      value={mode}
      onChange={(event) => choose(MODES[event.currentTarget.selectedIndex])}
    >
      {MODES.map(([value, label]) => (
        <option key={value} value={value}>
          {label}
        </option>
      ))}
    </select>
  );
}

/** More cells than these would make the grid slow; the filters reach the rest. */
const MAX_SHOWN = { skills: 50, agents: 24 };

export function Skills({ query }: Place) {
  const { change, tell } = useApp();
  const [loadedSkills, loadedAgents] = [useAll<Skill>('skills'), useAll<Agent>('agents')];
  const [skipped, setSkipped] = useState<Skipped>();
  const [skills, agents] = [loadedSkills.data, loadedAgents.data];
  if (!skills || !agents) return <Pending of={skills ? loadedAgents : loadedSkills} />;

  const set = async (skill: string, agent: string, mode: SkillMode) => {
    // Read afresh: the request names every agent, and must not undo a change made a moment ago.
    const body = assignment(await everyPage<Agent>('agents'), skill, agent, mode);
    const result = await change<SkillAgentsResult>('PUT', `skills/${skill}/agents`, body);
    const staysEager = mode === 'on_demand' && result.skipped_eager_all.includes(agent);
    const list = result.skipped_all.includes(agent) ? 'skills' : staysEager ? 'skills_eager' : undefined;
    setSkipped(list && { skill, agent, list });
    if (!list) tell(`${skill} is ${mode.replace('_', ' ')} for ${agent}.`);
  };
  const holds = (text: string, part = '') => text.toLowerCase().includes(part.toLowerCase());
  const rows = skills.filter(({ name, description }) => holds(`${name} ${description}`, query.skill));
  const columns = agents.filter(({ name }) => holds(name, query.agent));
  const shownAgents = columns.slice(0, MAX_SHOWN.agents);

  return (
    <>
      <PageHead
        title="Skills"
        lead="An agent loads an on-demand skill when it needs it. An eager one is in every prompt."
      >
        <AddSkill />
      </PageHead>
      {skills.length > 0 && (
        <div class="filters">
          <SearchFilter name="skill" label="Filter skills" value={query.skill} />
          <SearchFilter name="agent" label="Filter agents" value={query.agent} />
        </div>
      )}
      {skipped && <SkippedNotice skipped={skipped} skills={skills} close={() => setSkipped(undefined)} />}
      {(rows.length > MAX_SHOWN.skills || columns.length > MAX_SHOWN.agents) && (
        <p class="meta">
          Showing {Math.min(rows.length, MAX_SHOWN.skills)} of {rows.length} skills and {shownAgents.length} of{' '}
          {columns.length} agents. Filter to see the others.
        </p>
      )}
      {rows.length === 0 ? (
        <div class="card">
          <Empty title={skills.length > 0 ? 'No skill fits' : 'No skills yet'}>
            A skill is a folder with a SKILL.md. Add one here, or with <code>forgehand skill add FOLDER</code>.
          </Empty>
        </div>
      ) : (
        // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, so the keyboard must reach it
        <section class="card grid" aria-label="Skills by agent" tabIndex={0}>
          <table>
            <thead>
              <tr>
                <th scope="col">Skill</th>
                {shownAgents.map(({ name, skills: own, skills_eager }) => (
                  <th key={name} scope="col">
                    {name}
                    <small>
                      {own ? 'own list' : 'all skills'}
                      {skills_eager === true && ', all eager'}
                    </small>
                  </th>
                ))}
              </tr>
            </thead>
            <tbody>
              {rows.slice(0, MAX_SHOWN.skills).map(({ name, description }) => (
                <tr key={name}>
                  <th scope="row">
                    <div class="skill">
                      <span>{name}</span>
                      <small class="clipped" title={description}>
                        {description}
                      </small>
                      <Remove what={name} path={`skills/${name}`}>
                        It leaves the catalogue and every agent’s list.
                      </Remove>
                    </div>
                  </th>
                  {shownAgents.map((agent) => (
                    <td key={agent.name}>
                      <Cell agent={agent} skill={name} set={(mode) => set(name, agent.name, mode)} />
                    </td>
                  ))}
                </tr>
              ))}
            </tbody>
          </table>
        </section>
      )}
    </>
  );
}
