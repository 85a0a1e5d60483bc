import { z } from 'zod';
import { type Forge, repoPath } from './client.ts';
import { Attachment, listOf, User } from './models.ts';

export function getIssueAttachments(forge: Forge, repo: string, number: number) {
  return forge.get(
    `${repoPath(repo)}/issues/${number}`,
    z.object({ user: User.nullish(), assets: listOf(Attachment) }),
  );
}

export function listCommentAttachments(forge: Forge, repo: string, commentId: number): Promise<Attachment[]> {
  return forge.get(`${repoPath(repo)}/issues/comments/${commentId}/assets`, listOf(Attachment));
}

/** By its id on the forge, never by the address in the listing, which can name another host. */
export async function downloadAttachment(forge: Forge, { uuid }: Attachment): Promise<Buffer> {
  return Buffer.from(await (await forge.fetch('GET', `/attachments/${uuid}`)).arrayBuffer());
}
