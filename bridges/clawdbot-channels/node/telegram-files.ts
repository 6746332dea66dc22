// The file in a Telegram message.

import { defer } from "./attachments.ts";

interface File {
  file_name?: string;
  file_size?: number;
  mime_type?: string;
}

type Message = { photo?: File[] } & Partial<Record<"sticker" | "voice" | "audio" | "video" | "video_note" | "document", File>>;

/** Takes the place of the plugin's `resolveMedia`, which `download` calls if the file is wanted. */
export function deferTelegramFile(message: Message, download: Parameters<typeof defer>[1]) {
  const { photo, sticker, voice, audio, video, video_note, document } = message;
  const byKind = { image: photo?.at(-1), sticker, voice, audio, video: video ?? video_note, file: document };
  const [kind, file] = Object.entries(byKind).find(([, it]) => it) ?? [];
  if (!file) return null;
  const path = defer({ kind, name: file.file_name, size: file.file_size }, download);
  return { path, contentType: file.mime_type };
}
