import { DefaultPayloadConverter, type Payload } from '@temporalio/common';

export const UNREADABLE = '\u0000unreadable';

/** The default converter throws on input that it cannot decode, which would wedge the workflow on that signal. */
class ForgivingConverter extends DefaultPayloadConverter {
  override fromPayload<Value>(payload: Payload): Value {
    try {
      return super.fromPayload(payload);
    } catch {
      return UNREADABLE as Value;
    }
  }
}

export const payloadConverter = new ForgivingConverter();
