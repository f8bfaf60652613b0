// Generated from rtl/hbs.rdl by `cargo xtask regs`. Do not edit.
// Offsets count bytes; every access is one 32-bit word.

#ifndef HBS_REGS_H
#define HBS_REGS_H

// Identifies the device and the version of this register map.
#define HBS_ID_OFFSET 0x000u
#define HBS_ID_VERSION_SHIFT 0u
#define HBS_ID_VERSION_MASK 0x000000ffu
#define HBS_ID_VERSION_RESET 0x1u
#define HBS_ID_MAGIC_SHIFT 8u
#define HBS_ID_MAGIC_MASK 0xffffff00u
#define HBS_ID_MAGIC_RESET 0x484253u

// The synthesis parameters.
#define HBS_CAPS_OFFSET 0x004u
#define HBS_CAPS_CORES_SHIFT 0u
#define HBS_CAPS_CORES_MASK 0x0000007fu
#define HBS_CAPS_CHAINS_SHIFT 7u
#define HBS_CAPS_CHAINS_MASK 0x00003f80u
#define HBS_CAPS_MAX_HEIGHT_SHIFT 14u
#define HBS_CAPS_MAX_HEIGHT_MASK 0x0007c000u
#define HBS_CAPS_BDS_K_SHIFT 19u
#define HBS_CAPS_BDS_K_MASK 0x00780000u
#define HBS_CAPS_LMS_SHIFT 23u
#define HBS_CAPS_LMS_MASK 0x00800000u
#define HBS_CAPS_XMSS_SHIFT 24u
#define HBS_CAPS_XMSS_MASK 0x01000000u
#define HBS_CAPS_SIGNER_SHIFT 25u
#define HBS_CAPS_SIGNER_MASK 0x02000000u
#define HBS_CAPS_KECCAK_SHIFT 26u
#define HBS_CAPS_KECCAK_MASK 0x04000000u
#define HBS_CAPS_NO_DMA_SHIFT 27u
#define HBS_CAPS_NO_DMA_MASK 0x08000000u
#define HBS_CAPS_IMAGE_CORE_SHIFT 28u
#define HBS_CAPS_IMAGE_CORE_MASK 0x10000000u
#define HBS_CAPS_LANES_SHIFT 29u
#define HBS_CAPS_LANES_MASK 0x20000000u
#define HBS_CAPS_JOINS_SHIFT 30u
#define HBS_CAPS_JOINS_MASK 0x40000000u

// Options that stay set from one command to the next.
#define HBS_CONFIG_OFFSET 0x008u
#define HBS_CONFIG_IRQ_DONE_SHIFT 0u
#define HBS_CONFIG_IRQ_DONE_MASK 0x00000001u
#define HBS_CONFIG_IRQ_OUTPUT_SHIFT 1u
#define HBS_CONFIG_IRQ_OUTPUT_MASK 0x00000002u
#define HBS_CONFIG_CONSTANT_ACTIVITY_SHIFT 2u
#define HBS_CONFIG_CONSTANT_ACTIVITY_MASK 0x00000004u

// A write starts a command, empties both data queues and clears STATUS.done and STATUS.fault.
#define HBS_COMMAND_OFFSET 0x00cu
#define HBS_COMMAND_OPCODE_SHIFT 0u
#define HBS_COMMAND_OPCODE_MASK 0x0000000fu
#define HBS_COMMAND_DMA_SHIFT 4u
#define HBS_COMMAND_DMA_MASK 0x00000010u
#define HBS_COMMAND_VARIANT_SHIFT 5u
#define HBS_COMMAND_VARIANT_MASK 0x00000020u

// Each bit acts once when written as 1.
#define HBS_CONTROL_OFFSET 0x010u
#define HBS_CONTROL_ACKNOWLEDGE_SHIFT 0u
#define HBS_CONTROL_ACKNOWLEDGE_MASK 0x00000001u
#define HBS_CONTROL_STOP_SHIFT 1u
#define HBS_CONTROL_STOP_MASK 0x00000002u
#define HBS_CONTROL_ZEROIZE_SHIFT 2u
#define HBS_CONTROL_ZEROIZE_MASK 0x00000004u

// The state of the device.
#define HBS_STATUS_OFFSET 0x014u
#define HBS_STATUS_BUSY_SHIFT 0u
#define HBS_STATUS_BUSY_MASK 0x00000001u
#define HBS_STATUS_DONE_SHIFT 1u
#define HBS_STATUS_DONE_MASK 0x00000002u
#define HBS_STATUS_MISUSE_SHIFT 2u
#define HBS_STATUS_MISUSE_MASK 0x00000004u
#define HBS_STATUS_KEY_LOADED_SHIFT 3u
#define HBS_STATUS_KEY_LOADED_MASK 0x00000008u
#define HBS_STATUS_KEY_READY_SHIFT 4u
#define HBS_STATUS_KEY_READY_MASK 0x00000010u
#define HBS_STATUS_LOCKED_SHIFT 5u
#define HBS_STATUS_LOCKED_MASK 0x00000020u
#define HBS_STATUS_FAULT_SHIFT 8u
#define HBS_STATUS_FAULT_MASK 0x00000f00u
#define HBS_STATUS_IN_FREE_SHIFT 12u
#define HBS_STATUS_IN_FREE_MASK 0x0003f000u
#define HBS_STATUS_OUT_LEVEL_SHIFT 20u
#define HBS_STATUS_OUT_LEVEL_MASK 0x7ff00000u

// Cycles for which the last command was busy, modulo 2^32.
#define HBS_CYCLES_OFFSET 0x018u

// The index that the signer uses next.
#define HBS_INDEX_OFFSET 0x01cu
#define HBS_INDEX_VALUE_SHIFT 0u
#define HBS_INDEX_VALUE_MASK 0x03ffffffu

// The next index, once the host has saved it in non-volatile storage. The signer uses only indices
// below it.
#define HBS_DURABLE_OFFSET 0x020u
#define HBS_DURABLE_VALUE_SHIFT 0u
#define HBS_DURABLE_VALUE_MASK 0x03ffffffu

// The running command's input, when it does not use DMA.
#define HBS_DATA_IN_OFFSET 0x024u

// The command's output. Each read takes one word.
#define HBS_DATA_OUT_OFFSET 0x028u

// Controls the image core, which computes one SHA-256 hash while commands run. Without
// CAPS.image_core, its registers read 0 and ignore writes.
#define HBS_IMAGE_CONTROL_OFFSET 0x040u
#define HBS_IMAGE_CONTROL_OPEN_SHIFT 0u
#define HBS_IMAGE_CONTROL_OPEN_MASK 0x00000001u
#define HBS_IMAGE_CONTROL_IRQ_IDLE_SHIFT 1u
#define HBS_IMAGE_CONTROL_IRQ_IDLE_MASK 0x00000002u

// The state of the image core.
#define HBS_IMAGE_STATUS_OFFSET 0x044u
#define HBS_IMAGE_STATUS_BUSY_SHIFT 0u
#define HBS_IMAGE_STATUS_BUSY_MASK 0x00000001u
#define HBS_IMAGE_STATUS_STATE_SHIFT 8u
#define HBS_IMAGE_STATUS_STATE_MASK 0x00000300u
#define HBS_IMAGE_STATUS_IN_FREE_SHIFT 12u
#define HBS_IMAGE_STATUS_IN_FREE_MASK 0x0003f000u

// Byte address of the blocks for the next IMAGE_FETCH. The image core must not be busy.
#define HBS_IMAGE_ADDR_OFFSET 0x048u

// A write adds blocks of 64 bytes to the open hash, by DMA. IMAGE_ADDR must be written before each,
// and IMAGE_DATA must have had whole blocks.
#define HBS_IMAGE_FETCH_OFFSET 0x04cu
#define HBS_IMAGE_FETCH_LAST_BLOCK_SHIFT 0u
#define HBS_IMAGE_FETCH_LAST_BLOCK_MASK 0x003fffffu

// A write adds a word to the open hash.
#define HBS_IMAGE_DATA_OFFSET 0x050u

// The SHA-256 state after the whole blocks so far: the digest, if they end with their padding. It
// reads 0 unless a hash is open and the image core is not busy.
#define HBS_IMAGE_HASH_OFFSET 0x060u
#define HBS_IMAGE_HASH_WORDS 8u

// 0 for LMS, 1 for XMSS.
#define HBS_SCHEME_OFFSET 0x100u

// Bytes in a hash value: 24 or 32.
#define HBS_N_OFFSET 0x104u

// Bits in a Winternitz digit: 1, 2, 4 or 8. XMSS takes only 4.
#define HBS_W_OFFSET 0x108u

// Height of the tree, from 1 to CAPS.max_height.
#define HBS_HEIGHT_OFFSET 0x10cu

// XMSS: the tree's layer.
#define HBS_LAYER_OFFSET 0x110u

// XMSS: upper half of the tree's number in its layer.
#define HBS_TREE_HI_OFFSET 0x114u

// XMSS: lower half of the tree's number in its layer.
#define HBS_TREE_LO_OFFSET 0x118u

// LMS: I. XMSS: PUB_SEED.
#define HBS_IDENTIFIER_OFFSET 0x120u
#define HBS_IDENTIFIER_WORDS 8u

// LMS: SEED. XMSS: SK_SEED.
#define HBS_SEED_OFFSET 0x140u
#define HBS_SEED_WORDS 8u

// XMSS: SK_PRF, for LOAD_KEY.
#define HBS_PRF_KEY_OFFSET 0x160u
#define HBS_PRF_KEY_WORDS 8u

// A midstate, a digest or a root, depending on the command.
#define HBS_VALUE_OFFSET 0x180u
#define HBS_VALUE_WORDS 8u

// A leaf's index in its tree.
#define HBS_LEAF_OFFSET 0x1a0u

// Chains, joins or leaves in a batch, or the height of a subtree.
#define HBS_COUNT_OFFSET 0x1a4u

// SUBTREE: the lowest height to report. JOINS: the height of the inputs.
#define HBS_FLOOR_OFFSET 0x1a8u

// Byte address of the message or other input.
#define HBS_DATA_ADDR_OFFSET 0x1acu

// Bytes in the message, below 2^28.
#define HBS_DATA_LEN_OFFSET 0x1b0u

// VERIFY: byte address of the chain values.
#define HBS_OTS_ADDR_OFFSET 0x1b4u

// VERIFY: byte address of the authentication path.
#define HBS_PATH_ADDR_OFFSET 0x1b8u

// XMSS VERIFY: upper half of the signature's index.
#define HBS_MESSAGE_INDEX_HI_OFFSET 0x1bcu

// XMSS VERIFY: lower half of the signature's index.
#define HBS_MESSAGE_INDEX_LO_OFFSET 0x1c0u

// VERIFY: byte address of the randomizer. HASH on Keccak cores: of the state to resume from.
#define HBS_RANDOMIZER_ADDR_OFFSET 0x1c4u

// JOINS: the first parent's position on its level, from the left.
#define HBS_POSITION_OFFSET 0x1c8u

enum hbs_opcode {
    // Hash whole blocks, and return the state.
    HBS_OPCODE_HASH = 1,
    // Advance a batch of Winternitz chains of one leaf.
    HBS_OPCODE_CHAINS = 2,
    // Compute the root that a signature leads to. The host must compare it with the public key's.
    HBS_OPCODE_VERIFY = 3,
    // Compute leaves at any indices.
    HBS_OPCODE_LEAVES = 4,
    // Build a subtree and report its upper nodes.
    HBS_OPCODE_SUBTREE = 5,
    // Load a key and its next index into the signer.
    HBS_OPCODE_LOAD_KEY = 6,
    // Build the signer's tree and its traversal state.
    HBS_OPCODE_BUILD = 7,
    // Sign with the next index, then update the traversal state.
    HBS_OPCODE_SIGN = 8,
    // Write out the traversal state.
    HBS_OPCODE_EXPORT = 9,
    // Check and load an exported traversal state.
    HBS_OPCODE_IMPORT = 10,
    // Hash a batch of pairs of nodes into their parents.
    HBS_OPCODE_JOINS = 11,
};

enum hbs_fault {
    // The command succeeded.
    HBS_FAULT_NONE = 0,
    // The opcode is unknown, or this build lacks it.
    HBS_FAULT_COMMAND = 1,
    // This build does not serve SCHEME, N, W or HEIGHT.
    HBS_FAULT_PARAMETERS = 2,
    // A length or count is out of range.
    HBS_FAULT_LENGTH = 3,
    // A leaf, chain, step or node is out of range.
    HBS_FAULT_OPERAND = 4,
    // A DMA read failed, or its range wraps around.
    HBS_FAULT_ADDRESS = 5,
    // CONTROL.stop ended the command.
    HBS_FAULT_ABORTED = 6,
    // No key is loaded.
    HBS_FAULT_NO_KEY = 7,
    // The key's parameters or identifier changed, so the device wiped itself.
    HBS_FAULT_KEY_CHANGED = 8,
    // The signer has no traversal state: run BUILD or IMPORT.
    HBS_FAULT_NOT_READY = 9,
    // DURABLE is not above INDEX.
    HBS_FAULT_NOT_DURABLE = 10,
    // Every index of the key is used.
    HBS_FAULT_EXHAUSTED = 11,
    // The two copies of the index differ.
    HBS_FAULT_LOCKED = 12,
    // The imported state is damaged, belongs to another key or root, or is ahead of INDEX.
    HBS_FAULT_BAD_STATE = 13,
    // COMMAND.dma is set, and this build has no DMA.
    HBS_FAULT_NO_DMA = 14,
};

enum hbs_image_state {
    // No hash is open: after reset, CONTROL.stop or a wipe.
    HBS_IMAGE_STATE_CLOSED = 0,
    // A hash is open, and has taken all that it was given.
    HBS_IMAGE_STATE_OPEN = 1,
    // A DMA read failed, or its range wraps around.
    HBS_IMAGE_STATE_READ_FAILED = 2,
    // A write to the image core came when it was not allowed.
    HBS_IMAGE_STATE_MISUSED = 3,
};

#endif
