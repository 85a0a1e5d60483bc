import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { repoSettings } from '../../config/repos.ts';
import type { Briefing } from '../../core/ledger.ts';
import { oneLine } from '../../core/text.ts';
import type { Host } from '../host.ts';
import { type RepoFiles, readRepoFiles } from '../run/repo-files.ts';
import { cliRunner } from '../runners/index.ts';
import { CACHE_ENV, LABELS } from './container-spec.ts';
import { INSIDE, type Job, type Sync } from './job.ts';
import { makeAgentFolder, makeReadableFolder } from './owner.ts';
import { Sandbox } from './sandbox.ts';
import { Footing, readJson, Workspace, writeJson } from './workspace.ts';

/** An attempt's workspace and containers, ready for jobs. */
export interface Bench {
  sandbox: Sandbox;
  workspace: Workspace;
  footing: Footing;
  /** What a job needs to bring the workspace up to date; undefined when it is. */
  sync: Sync | undefined;
  exportStep: Job['afterwards'];
  repoFiles(): Promise<RepoFiles>;
}

/** Prepares everything once per attempt. A retry must not touch a workspace that a container may be using. */
export async function openSandbox(host: Host, briefing: Briefing, attemptId: string): Promise<Bench> {
  const { session, agent } = briefing;
  const { folders, engine } = host;
  const workspace = new Workspace(host, briefing);
  const writes = agent.capability !== 'read';
  const labels = {
    [LABELS.installation]: await host.installationId(),
    [LABELS.host]: host.id,
    [LABELS.session]: session.id,
  };

  const footingFile = join(folders.run(attemptId), 'footing.json');
  let footing = (await workspace.exists()) ? await readJson(footingFile, Footing) : undefined;
  let isNew = false;
  if (!footing) {
    // One left by an attempt that ended while the engine was away.
    if (existsSync(workspace.checkout)) for (const { Id } of await engine.list(labels)) await engine.remove(Id);
    const mirrorIsNew = !existsSync(workspace.mirror.folder);
    footing = await workspace.findFooting();
    isNew = await workspace.ensure(footing, mirrorIsNew);
    await writeJson(footingFile, footing);
  }

  const settings = repoSettings(host.config, footing.repo);
  const given = join(folders.run(attemptId), 'in');
  const { settingsFolder } = cliRunner(agent.runner);
  await makeReadableFolder(given);
  await makeReadableFolder(join(given, 'settings'));
  await makeReadableFolder(workspace.attachments);
  if (writes) await makeAgentFolder(folders.cache(session.repo_id));
  const sandbox = new Sandbox(host, attemptId, {
    image: settings.image ?? agent.container_image,
    labels: { ...labels, [LABELS.attempt]: attemptId, [LABELS.workflow]: session.key },
    mounts: [
      { from: await host.kitOf(agent.runner), to: INSIDE.kit },
      { from: join(workspace.mirror.folder, 'objects'), to: INSIDE.mirror },
      { from: join(given, 'settings'), to: settingsFolder },
      { from: workspace.attachments, to: INSIDE.attachments },
      { from: workspace.checkout, to: INSIDE.workspace, writable: writes },
      { from: workspace.home, to: INSIDE.home, writable: true },
      ...(writes ? [{ from: folders.cache(session.repo_id), to: INSIDE.cache, writable: true }] : []),
    ],
    env: {
      ...(writes && CACHE_ENV),
      ...settings.env,
      ...{ GIT_AUTHOR_NAME: agent.git_name, GIT_AUTHOR_EMAIL: agent.git_email },
      ...{ GIT_COMMITTER_NAME: agent.git_name, GIT_COMMITTER_EMAIL: agent.git_email },
    },
  });

  const { branch, base, remote, start, trusted } = footing;
  let repoFiles: Promise<RepoFiles> | undefined;
  const { local_head: from, signed_head: to } = session;
  // Work after a merge starts from what the base has become.
  const merge_base = session.pull_state === 'merged';
  const [canRewrite] = from && to && from !== to ? await workspace.mirror.resolve(to) : [];
  const sync = { branch, base, remote, rewrite: from && canRewrite ? { from, to: canRewrite } : null, merge_base };
  const message = `${oneLine(session.title, 60) || 'Work in progress'}${session.number ? ` (#${session.number})` : ''}\n`;
  return {
    sandbox,
    workspace,
    footing,
    sync: writes && (!isNew || merge_base) ? sync : undefined,
    exportStep: writes ? { do: 'export', message, known: [...new Set([base.sha, start])] } : undefined,
    repoFiles() {
      repoFiles ??= readRepoFiles(workspace.mirror, trusted, settings.findings);
      return repoFiles;
    },
  };
}
