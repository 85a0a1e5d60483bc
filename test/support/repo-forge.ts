import { createHash } from 'node:crypto';
import { onTestFinished } from 'vitest';
import { listen } from './tap.ts';

/** A forge that answers for acme/widgets, whose own file at the head of main is `forge.file`: text, or the API's answer. */
export async function forgeWithRepo(file = undefined, path = '.forgehand/config.json') {
  const [folder, name] = path.split('/');
  const server = await listen((request, response) => {
    const repo = {
      id: 1,
      full_name: 'acme/widgets',
      default_branch: 'main',
      empty: false,
      archived: false,
      private: true,
    };
    const head = createHash('sha1')
      .update(JSON.stringify([forge.file]))
      .digest('hex');
    forge.requests.push(request.url);
    const bytes = typeof forge.file === 'string' && Buffer.from(forge.file);
    const answer = {
      '/repositories/1': repo,
      '/repos/acme/widgets': repo,
      '/repos/acme/widgets/branches/main': { commit: { id: head } },
      [`/repos/acme/widgets/git/trees/${head}`]: { tree: [{ path: folder, type: 'tree', sha: 'inner' }] },
      '/repos/acme/widgets/git/trees/inner': { tree: forge.file ? [{ path: name, type: 'blob', sha: 'file' }] : null },
      [`/repos/acme/widgets/contents/${path}?ref=${head}`]: bytes
        ? { type: 'file', size: bytes.length, content: bytes.toString('base64') }
        : forge.file,
    }[request.url.replace('/api/v1', '')];
    const shown = forge.hides?.test(request.url) ? undefined : answer;
    response.writeHead(shown ? 200 : 404).end(JSON.stringify(shown ?? { message: 'not found' }));
  });
  onTestFinished(async () => void (await server.stop()));
  const forge = { url: server.url, file, requests: [], hides: undefined };
  return forge;
}
