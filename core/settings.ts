import * as z from 'zod';
import { RUNNERS } from './agent.ts';
import { BudgetAmounts } from './budget-schema.ts';
import { CAPABILITIES, type Capability } from './capability.ts';
import { baseUrl, branchPrefix, gitIdentity, login, repoGlob, text, variable } from './setting-values.ts';

// The blocks of the config file that a snapshot carries. `config/schema.ts` puts the file together.

const positive = z.number().positive();
const on = z.boolean().default(true);

const { max_iterations, max_tokens, max_wall_seconds, max_cost_usd } = BudgetAmounts.shape;
export const Budget = z.strictObject({
  max_iterations: max_iterations.describe('Tries by the agent.'),
  max_tokens: max_tokens.describe('Fresh input, cache writes and output; cache reads are not counted.'),
  max_wall_seconds: max_wall_seconds.describe('Time with a container running.'),
  max_cost_usd: max_cost_usd.describe('US dollars.'),
});

const Triggers = z.strictObject({
  assignment: on.describe('An issue is assigned to its user.'),
  mention: on.describe('An issue or comment mentions its user.'),
  pull_request_comment: z
    .boolean()
    .default(false)
    .describe('A writer comments on its own pull request, with no mention.'),
  label: on.describe("An issue gets a label that one of its agents' `match_labels` names."),
  review_request: on.describe('Its review is requested.'),
  changes_requested: on.describe('A review asks for changes on its pull request.'),
  push: on.describe('A pull request that it reviews gets new commits.'),
  ci_failure: on.describe('CI fails on its branch.'),
  conflict: z.boolean().default(false).describe('Its pull request comes to conflict with its base.'),
});

const EscalationTarget = z.strictObject({
  runner: z.enum(RUNNERS).optional().describe("The agent CLI. Unset, the type's."),
  provider: text
    .optional()
    .describe("Unset, the usual one of this step's `runner` if it names one, or else the type's."),
  model: text.describe('It needs a known price, unless its provider is `local`.'),
  ask: z.boolean().default(false).describe('Whether the move waits for approval.'),
});

export const AgentType = z.strictObject({
  forgejo_user: login.describe('The forge user that it acts as. Each type has its own.'),
  token_file: text.describe("The file that holds that user's access token."),
  git_name: gitIdentity.describe('The author name on its commits.'),
  git_email: gitIdentity.describe('The author address on its commits.'),
  branch_prefix: branchPrefix.describe('Its branches are this and the issue number: `dev` gives `dev/7`.'),
  default_model: text.describe('The model of agents that name none.'),
  default_container_image: text.describe('The image that it works in: any glibc image with bash and git.'),
  default_system_prompt: z.string().describe("Its standing instructions. An agent's appendix follows them."),
  gpg_key_file: text.nullish().describe('The file that holds a private key to sign its commits with.'),
  capability: z.enum(CAPABILITIES).optional().describe('`read`, `write` or `plan`. Unset, it follows from the name.'),
  runner: z.enum(RUNNERS).default('claude-cli').describe('The agent CLI: `claude-cli`, `codex-cli` or `pi`.'),
  provider: text.optional().describe("The provider of agents that name none. Unset, the runner's usual one."),
  budget: Budget.optional().describe("Caps for this type's work items."),
  triggers: Triggers.prefault({}).describe('What starts its work.'),
  check_command: text.nullish().describe('Runs in the sandbox when the agent is done. A failure goes back to it.'),
  reviewer: text.nullish().describe('The type that is asked to review its pull requests.'),
  delegates_to: text.nullish().describe('The type that gets its child issues. For `boss` it is `dev` unless null.'),
  stack_splits: z
    .boolean()
    .optional()
    .describe("Whether a child issue starts on its predecessor's branch, without waiting for a merge."),
  escalate_to: z
    .array(EscalationTarget)
    .max(10)
    .optional()
    .describe('The models that take over, in order, from one that is stuck.'),
  triage_model: text
    .nullish()
    .describe(
      "The model that sorts `task.blocked` messages and labels findings, on the type's own provider. Unset, the agent's own.",
    ),
  runs_per_agent: z.int().positive().default(1).describe('How many runs each of its agents takes at once.'),
});

export interface TypeSettings extends z.infer<typeof AgentType> {
  name: string;
  capability: Capability;
}

const MAX_SERVICES = 3;

const serviceName = z
  .string()
  .regex(/^[A-Za-z][\w-]{0,29}$/, 'is not a valid name. Use up to 30 letters, digits, "_" and "-", a letter first.');

export const ServiceSettings = z.strictObject({
  image: text.describe("The service's image."),
  env: z.record(variable, z.string()).optional().describe('Variables in the service. The agent is told them.'),
  ready_command: text.optional().describe('Runs in the service until it succeeds, before anything uses the service.'),
});
export type ServiceSettings = z.infer<typeof ServiceSettings>;

export const servicesOf = (service: z.ZodType<ServiceSettings>) =>
  z
    .record(serviceName, service)
    .refine((all) => Object.keys(all).length <= MAX_SERVICES, `has more than ${MAX_SERVICES} services. Remove some.`)
    .meta({ maxProperties: MAX_SERVICES })
    .describe("Up to three containers that tests need, by name. They listen on the sandbox's loopback.");

/** From the least to the most that is asked of a change. */
export const PROOF_LEVELS = ['off', 'report', 'required'] as const;

export const ReviewSettings = z
  .strictObject({
    by: text.describe("The type that reviews people's pull requests unasked. Unset, none does."),
    drafts: z.boolean().describe('Whether drafts are reviewed too. Unset, they are not.'),
    skip_authors: z
      .array(login)
      .describe('Forge users whose comments start nothing, and whose pull requests are not reviewed unasked.'),
    skip_labels: z.array(text).describe('Labels that keep a pull request from being reviewed unasked.'),
    ignore_paths: z.array(text).describe('Globs of the files that a review leaves out.'),
  })
  .partial();
export type ReviewSettings = z.infer<typeof ReviewSettings>;

export const RepoSettings = z
  .strictObject({
    image: text.describe("The image to work in, in place of the type's."),
    setup_command: text.describe('Installs dependencies in the sandbox before the model is called.'),
    check_command: text.nullable().describe("Takes the place of the type's. Null turns the check off."),
    env: z.record(variable, z.string()).describe('Variables in the sandbox. The agent can read them.'),
    budget: Budget.describe('Caps for work items in these repositories.'),
    protected_paths: z.array(text).describe('Globs of paths whose change waits for approval. Unset, the CI files.'),
    approve_before_push: z.boolean().describe('Whether every push waits for approval.'),
    ci_log_command: text.describe("Runs on the worker and prints a failed CI run's log for the agent."),
    providers: z.array(text).describe('The only providers that may see these repositories. Unset, all may.'),
    findings: z.boolean().describe('Whether to use findings. Unset, yes where `.forgehand/findings/` exists.'),
    services: servicesOf(ServiceSettings),
    test_paths: z.array(text).describe("Globs of the test files. With them, new tests also run on the base's code."),
    proof: z.enum(PROOF_LEVELS).describe('`off`, `report` or `required`. Unset, `report` where `test_paths` is set.'),
    review: ReviewSettings.describe("Reviews of people's pull requests."),
  })
  .partial();
export type RepoSettings = z.infer<typeof RepoSettings>;

export const Sandbox = z.strictObject({
  memory_mb: z.int().min(64).default(4096).describe('Memory.'),
  cpus: positive.default(2).describe('Processor cores.'),
  pids: z.int().min(64).default(1024).describe('Processes and threads.'),
  tmp_mb: z.int().positive().default(1024).describe('The size of `/tmp`.'),
  silence_seconds: positive.default(900).describe('How long the agent CLI may print nothing before it is stopped.'),
  output_mb: positive.default(64).describe('How much the agent CLI may print in one run.'),
  max_file_mb: positive.default(50).describe('The largest file that a commit may add.'),
  attachments_mb: positive.default(20).describe("How much of an issue's attachments the agent is given."),
});
export type Sandbox = z.infer<typeof Sandbox>;

export const PrivatePackages = z.strictObject({
  url: baseUrl.describe('Reads below this address get the credential.'),
  token_file: text.describe('The file that holds the credential.'),
  user: text.optional().describe('With a user the token is sent as a Basic password, without one as a Bearer token.'),
  repos: z.array(repoGlob).default(['**']).describe('Globs of the repositories whose agents may use it.'),
});
export type PrivatePackages = z.infer<typeof PrivatePackages>;

const registry = text
  .overwrite((address) => address.toLowerCase().replace(/^https?:\/\/|\/+$/g, ''))
  .regex(
    /^(localhost|[a-z\d-]+(?=[.:])[a-z\d.-]*)(:\d+)?(\/[\w.-]+)*$/,
    "is not a registry. Give its host, and perhaps the start of its images' paths, such as ghcr.io/acme.",
  );

export const PrivateImages = z.strictObject({
  registry: registry.describe('Images at or below this name, such as `ghcr.io/acme`, are pulled with the log-in.'),
  user: text.describe('The user to log in as.'),
  token_file: text.describe('The file that holds the password or token.'),
});
