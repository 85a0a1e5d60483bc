import type { Request } from 'express';

export function bearerToken(request: Request): string | undefined {
  return /^Bearer +(.+)$/i.exec(request.get('authorization') ?? '')?.[1]?.trim();
}
