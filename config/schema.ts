import { z } from 'zod';
import { RUNNERS } from '../core/agent.ts';
import { BudgetAmounts } from '../core/budget-schema.ts';
import { CAPABILITIES } from '../core/capability.ts';

const text = z.string().trim().min(1);
const httpUrl = z.url({ protocol: /^https?$/ }).transform((url) => url.replace(/\/+$/, ''));
const positive = z.number().positive();
const on = z.boolean().default(true);

const Triggers = z.strictObject({
  assignment: on,
  mention: on,
  label: on,
  review_request: on,
  changes_requested: on,
  push: on,
  ci_failure: on,
});

export const AgentType = z.strictObject({
  forgejo_user: text,
  token_file: text,
  git_name: text,
  git_email: text,
  branch_prefix: text,
  default_model: text,
  default_container_image: text,
  default_system_prompt: z.string(),
  gpg_key_file: text.nullish(),
  capability: z.enum(CAPABILITIES).optional(),
  runner: z.enum(RUNNERS).default('claude-cli'),
  budget: BudgetAmounts.optional(),
  triggers: Triggers.prefault({}),
  check_command: text.nullish(),
  reviewer: text.nullish(),
  /** The type that gets its child issues. `boss` defaults to `dev`; other types split nothing unless this is set. */
  delegates_to: text.nullish(),
  /** The model that sorts `task.blocked` messages; the agent's own when unset. */
  triage_model: text.nullish(),
  runs_per_agent: z.int().positive().default(1),
});

export const RepoSettings = z
  .strictObject({
    image: text,
    setup_command: text,
    check_command: text.nullable(),
    env: z.record(z.string().regex(/^[A-Za-z_]\w*$/), z.string()),
    budget: BudgetAmounts,
    protected_paths: z.array(text),
    approve_before_push: z.boolean(),
    ci_log_command: text,
    findings: z.boolean(),
  })
  .partial();
export type RepoSettings = z.infer<typeof RepoSettings>;

export const ProviderSettings = z.strictObject({ base_url: httpUrl, api_key_file: text, api_key_env: text }).partial();

const Sandbox = z.strictObject({
  memory_mb: z.int().min(64).default(4096),
  cpus: positive.default(2),
  pids: z.int().min(64).default(1024),
  tmp_mb: z.int().positive().default(1024),
  silence_seconds: positive.default(900),
  output_mb: positive.default(64),
  max_file_mb: positive.default(50),
  attachments_mb: positive.default(20),
});

/** US dollars per million tokens. */
const Price = z.strictObject({
  input: z.number().nonnegative(),
  output: z.number().nonnegative(),
  cache_read: z.number().nonnegative().optional(),
  cache_write: z.number().nonnegative().optional(),
});

const PrivatePackages = z.strictObject({
  url: httpUrl,
  token_file: text,
  /** With a user the token is sent as a Basic password, without one as a Bearer token. */
  user: text.optional(),
  repos: z.array(text).default(['**']),
});

const Retention = z.strictObject({
  delivery_days: positive.default(14),
  transcript_days: positive.default(30),
  mirror_days: positive.default(30),
});

export const ConfigFile = z.strictObject({
  forgejo_url: httpUrl,
  webhook_secret_file: text,
  previous_webhook_secret_file: text.nullish(),
  forgejo_mcp_command: z.union([text, z.array(text).min(1)]).nullish(),
  types: z.record(z.string().regex(/^[A-Za-z][\w.-]{0,39}$/), AgentType),
  budget: BudgetAmounts.optional(),
  repos: z.record(text, RepoSettings).default({}),
  anthropic: ProviderSettings.default({}),
  openai: ProviderSettings.default({}),
  prices: z.record(text, Price).default({}),
  private_packages: z.array(PrivatePackages).default([]),
  sandbox: Sandbox.prefault({}),
  trusted_users: z.array(text).nullish(),
  admin_users: z.array(text).default([]),
  daily_cost_usd: positive.nullable().default(50),
  monthly_cost_usd: positive.nullish(),
  time_zone: text.default('UTC'),
  max_concurrent_runs: z.int().positive().nullish(),
  max_subtasks: z.int().positive().max(50).default(8),
  session_ttl_days: positive.default(14),
  approval_ttl_hours: positive.default(168),
  poll_seconds: positive.default(30),
  min_free_disk_mb: z.number().nonnegative().default(1024),
  retention: Retention.prefault({}),
  notify_url: z.url({ protocol: /^https?$/ }).nullish(),
  temporal_ui_url: httpUrl.nullish(),
});
export type ConfigFile = z.infer<typeof ConfigFile>;
