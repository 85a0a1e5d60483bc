import { randomUUID } from 'node:crypto';
import type { Request, Response } from 'express';
import * as z from 'zod';
import type { Config } from '../../config/config.ts';
import { checkInput } from '../../core/input.ts';
import type { RepoIds } from '../../store/filter.ts';
import type { Store } from '../../store/store.ts';
import type { Caller } from './access.ts';
import { actOnce } from './idempotency.ts';
import { idsOf, type Limit } from './limits.ts';

export const API_PATH = '/api/v1';

export interface Installation {
  store: Store;
  config: Config;
  stateDir: string;
  temporalUiUrl?: string | null;
  temporalNamespace?: string;
  /** Called for internal errors. */
  onError?: (error: unknown) => void;
}

interface Description {
  method: 'get' | 'post' | 'put' | 'patch' | 'delete';
  /** At most one part is a parameter, such as `:name`. */
  path: string;
  summary: string;
  /** Unset, a viewer may read and an operator may change. */
  needs?: 'viewer' | 'admin';
  /**
   * How a writer is kept to their repositories. Unset, the route is closed to writers.
   * `same`: it has nothing of any repository. `filtered`: the handler keeps to `repo_ids`. Or a limit on the path's parameter.
   */
  forWriters?: 'same' | 'filtered' | Limit;
  status?: number;
  /** Set on a route that writes its answer itself. */
  contentType?: string;
}

interface Call<Query, Body> extends Installation {
  caller: Caller;
  actor: string;
  /** A writer's repositories. Undefined for those who see them all. */
  repo_ids: RepoIds;
  /** The parameter in the path. */
  name: string;
  query: Query;
  body: Body;
  request: Request;
  response: Response;
}

interface Definition<Query, Body, Answer> extends Description {
  query?: z.ZodType<Query>;
  body?: z.ZodType<Body>;
  answer: z.ZodType<Answer>;
  /** What starts or steers work is stored under `request_id`, which a repeat of an unfinished request shares. */
  handle(call: Call<Query, Body>, request_id: string): NoInfer<Answer> | Promise<NoInfer<Answer>>;
  /** Waits for what `handle` began. Unlike `handle`, it runs again when a request is repeated. */
  follow?(call: Call<Query, Body>, begun: NoInfer<Answer>): Promise<NoInfer<Answer>>;
}

export interface Route extends Description {
  query?: z.ZodType;
  body?: z.ZodType;
  answer: z.ZodType;
  serve(installation: Installation, caller: Caller, request: Request, response: Response): Promise<void>;
}

const isEmpty = (value: unknown) => JSON.stringify(value) === '{}';
const parse = <Value>(schema: z.ZodType<Value> | undefined, value: unknown, what: string) =>
  checkInput(schema ?? z.custom<Value>(isEmpty, 'This route takes none.'), value, what);

/** Whether it honours an Idempotency-Key. The admin's routes answer with tokens, which must not be stored. */
export const takesKey = ({ method, needs }: Description): boolean => method !== 'get' && needs !== 'admin';

/** One definition gives a route its checks, its handler's types and its entry in the OpenAPI document. */
export function route<Query, Body, Answer>({ handle, follow, ...definition }: Definition<Query, Body, Answer>): Route {
  return {
    ...definition,
    async serve(installation, caller, request, response) {
      const given = Object.entries(request.query).filter(([, value]) => value !== '');
      const { forWriters } = definition;
      const { actor, repos } = caller;
      const name = String(Object.values(request.params)[0] ?? '');
      const call = {
        ...{ ...installation, caller, request, response, actor },
        repo_ids: repos && idsOf(repos),
        name: repos && typeof forWriters === 'function' ? forWriters(installation.store, name, repos) : name,
        query: parse(definition.query, Object.fromEntries(given), 'The query'),
        body: parse(definition.body, request.body ?? {}, 'The body'),
      };
      response.status(definition.status ?? 200);
      const begun = await (takesKey(definition) ? actOnce(call, (id) => handle(call, id)) : handle(call, randomUUID()));
      const answer = follow ? await follow(call, begun) : begun;
      if (!definition.contentType) response.json(answer);
    },
  };
}

export const roleFor = ({ needs, method }: Route) => needs ?? (method === 'get' ? 'viewer' : 'operator');
