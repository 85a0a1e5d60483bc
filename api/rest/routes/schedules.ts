import * as z from 'zod';
import { requireSchedule } from '../../../config/schedules.ts';
import { Firing, ScheduleView } from '../../../core/schedule.ts';
import {
  awaitFiring,
  fireNow,
  pauseSchedule,
  resumeSchedule,
  showSchedule,
  showSchedules,
} from '../../../store/schedules/schedules.ts';
import { route } from '../route.ts';

export const scheduleRoutes = [
  route({
    method: 'get',
    path: '/schedules',
    summary: 'List the schedules, with their next and last firing',
    answer: z.array(ScheduleView),
    handle: ({ store, config }) => showSchedules(store, config),
  }),
  route({
    method: 'post',
    path: '/schedules/:name/run',
    summary: 'Fire a schedule now, also a paused one. It answers 202 while issues have yet to be opened',
    answer: Firing,
    async handle({ store, config, name, actor, response }, id) {
      const firing = await awaitFiring(store, fireNow(store, requireSchedule(config, name), actor, id));
      if (firing.status === 'pending') response.status(202);
      return firing;
    },
  }),
  route({
    method: 'post',
    path: '/schedules/:name/pause',
    summary: 'Stop a schedule from firing; work under way goes on',
    body: z.strictObject({ reason: z.string().trim().max(500).optional() }),
    answer: ScheduleView,
    handle({ store, config, name, body, actor }) {
      const schedule = requireSchedule(config, name);
      pauseSchedule(store, schedule.name, body.reason, actor);
      return showSchedule(store, schedule);
    },
  }),
  route({
    method: 'post',
    path: '/schedules/:name/resume',
    summary: 'Let a schedule fire again, from its next time',
    answer: ScheduleView,
    handle({ store, config, name, actor }) {
      const schedule = requireSchedule(config, name);
      resumeSchedule(store, schedule.name, actor);
      return showSchedule(store, schedule);
    },
  }),
];
