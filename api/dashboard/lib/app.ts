import { createContext } from 'preact';
import { useContext } from 'preact/hooks';
import type { Method } from './api.ts';
import type { Session } from './types.ts';

export interface App {
  session: Session;
  canAct: boolean;
  /** Rises whenever what is shown may be out of date. */
  tick: number;
  change<Answer>(method: Method, path: string, body?: unknown): Promise<Answer>;
  tell(text: string, tone?: 'good' | 'bad'): void;
}

export const AppContext = createContext<App | null>(null);

export function useApp(): App {
  const app = useContext(AppContext);
  if (!app) throw new Error('This part is outside the dashboard.');
  return app;
}
