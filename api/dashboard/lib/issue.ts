/** The issue that a search names, as `owner/repo#7` or as its address on the forge. */
export function issueIn(search = ''): { repo: string; number: number } | undefined {
  const [, repo, number] = /([\w.-]+\/[\w.-]+)(?:#|\/(?:issues|pulls)\/)([1-9]\d{0,9})(?:[/?#].*)?$/.exec(search) ?? [];
  return repo ? { repo, number: Number(number) } : undefined;
}
