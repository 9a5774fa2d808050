// A GGUF file for real servers to load. It has learnt nothing: its weights spell out one fixed reply.
const WIDTH = 32;
const TYPES = { uint32: 4, int32: 5, float32: 6, string: 8, array: 9 };
const TOKEN_TYPES = { normal: 1, unknown: 2, control: 3, userDefined: 4, byte: 6 };
const END = 2;

const uint32 = (value) => Buffer.from(Uint32Array.of(value).buffer);
const uint64 = (value) => Buffer.from(BigUint64Array.of(BigInt(value)).buffer);
const float32 = (value) => Buffer.from(Float32Array.of(value).buffer);
const string = (value) => Buffer.concat([uint64(Buffer.byteLength(value)), Buffer.from(value)]);
const ENCODERS = { uint32, int32: uint32, float32, string };
const aligned = (bytes) => Buffer.concat([bytes, Buffer.alloc(-bytes.length & 31)]);

function field([name, type, value]) {
  const encoded = Array.isArray(value)
    ? [uint32(TYPES.array), uint32(TYPES[type]), uint64(value.length), ...value.map(ENCODERS[type])]
    : [uint32(TYPES[type]), ENCODERS[type](value)];
  return Buffer.concat([string(name), ...encoded]);
}

function tensor(name, shape, valueAt = (_row, _column) => 0) {
  const [columns, rows = 1] = shape;
  const values = Float32Array.from({ length: columns * rows }, (_, at) =>
    valueAt(Math.floor(at / columns), at % columns),
  );
  return { name, shape, bytes: aligned(Buffer.from(values.buffer)) };
}

/** Each piece of `reply` is one token. After any other token comes the first, and after the last the end. */
export function scriptedGguf(reply, chatTemplate) {
  const bytes = Array.from(
    { length: 256 },
    (_, byte) => `<0x${byte.toString(16).toUpperCase().padStart(2, "0")}>`,
  );
  const tokens = [
    ["<unk>", TOKEN_TYPES.unknown],
    ["<s>", TOKEN_TYPES.control],
    ["</s>", TOKEN_TYPES.control],
    ...bytes.map((text) => [text, TOKEN_TYPES.byte]),
    ["▁", TOKEN_TYPES.normal],
    ...reply.map((text) => [text, TOKEN_TYPES.userDefined]),
  ];
  const first = tokens.length - reply.length;
  const positionAfter = (token) => Math.max(0, token - first + 1);
  const tokenAt = (position) =>
    position < reply.length ? first + position : position === reply.length && END;
  const tensors = [
    tensor("token_embd.weight", [WIDTH, tokens.length], (token, column) =>
      Number(column === positionAfter(token)),
    ),
    tensor("output.weight", [WIDTH, tokens.length], (token, column) => (token === tokenAt(column) ? 10 : 0)),
    ...["output_norm", "blk.0.attn_norm", "blk.0.ffn_norm"].map((name) =>
      tensor(`${name}.weight`, [WIDTH], () => 1),
    ),
    ...["attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down"].map((name) =>
      tensor(`blk.0.${name}.weight`, [WIDTH, WIDTH]),
    ),
  ];
  const fields = [
    ["general.architecture", "string", "llama"],
    ["general.file_type", "uint32", 0],
    ["llama.context_length", "uint32", 65_536],
    ["llama.embedding_length", "uint32", WIDTH],
    ["llama.feed_forward_length", "uint32", WIDTH],
    ["llama.block_count", "uint32", 1],
    ["llama.attention.head_count", "uint32", 1],
    ["llama.attention.head_count_kv", "uint32", 1],
    ["llama.attention.layer_norm_rms_epsilon", "float32", 1e-5],
    ["tokenizer.ggml.model", "string", "llama"],
    ["tokenizer.ggml.tokens", "string", tokens.map(([text]) => text)],
    ["tokenizer.ggml.scores", "float32", tokens.map(() => 0)],
    ["tokenizer.ggml.token_type", "int32", tokens.map(([, type]) => type)],
    ["tokenizer.ggml.bos_token_id", "uint32", 1],
    ["tokenizer.ggml.eos_token_id", "uint32", END],
    ["tokenizer.chat_template", "string", chatTemplate],
  ];
  const places = tensors.flatMap(({ name, shape }, index) => {
    const offset = tensors.slice(0, index).reduce((sum, earlier) => sum + earlier.bytes.length, 0);
    return [string(name), uint32(shape.length), ...shape.map(uint64), uint32(0), uint64(offset)];
  });
  const header = [Buffer.from("GGUF"), uint32(3), uint64(tensors.length), uint64(fields.length)];
  const head = aligned(Buffer.concat([...header, ...fields.map(field), ...places]));
  return Buffer.concat([head, ...tensors.map((one) => one.bytes)]);
}
