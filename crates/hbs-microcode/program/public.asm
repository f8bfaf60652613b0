; The commands that every build has.

.sha256
.scope words=left
hash:   call link, data_length
        beq v, 0, bad_length
        and t, v, SHA256_BLOCK_BYTES-1
        bne t, 0, bad_length
        shr words, v, 2
        load u, ARGS+DATA_ADDR
        call link, fetch
        beq variant, 0, hash_blocks
        move 8, ram ARGS+VALUE, cores CORE_STATE
        put resume, 0
hash_blocks:
        put tag, CURRENT
        move words, input, stream_end
        move 8, ram CURRENT, output
        put end, 0
.end

.keccak
.scope bytes=right
hash:   call link, data_length
        beq v, 0, bad_length
        set bytes, v
        set t, SHAKE256_RATE_BYTES      ; long division by the rate
        shl t, t, 20
hash_divide:
        blt v, t, hash_halve
        sub v, v, t
hash_halve:
        shr t, t, 1
        bge t, SHAKE256_RATE_BYTES, hash_divide
        bne v, 0, bad_length
        beq variant, 0, hash_blocks
        load u, ARGS+RANDOMIZER_ADDR
        set v, SPONGE_BYTES
        call link, fetch
        set t, SPONGE_WORDS
        move t, input, cores CORE_IV
hash_blocks:
        load u, ARGS+DATA_ADDR
        set v, bytes
        call link, fetch
        shr t, bytes, 2
        move t, input, stream
        put tag, CURRENT
        set t, 6                        ; the sponge is six whole slots and two words
hash_state:
        put claim_any, 0                ; every core is free, so this is the stream's
        put go_squeeze, 0
        beq t, 0, hash_last
        move 8, ram CURRENT, output
        sub t, t, 1
        jump hash_state
hash_last:
        move 1, ram CURRENT, output
        move 1, ram CURRENT+1, output
        put end, 0
.end
.both

; Outputs the root to which a signature leads. The host compares it with the public key.
.scope digest_at=s0 path_bytes=s1
verify: call link2, setup
        load leaf, ARGS+LEAF
        call link, enter_leaf
        set digest_at, ARGS+VALUE
        bne variant, 0, verify_chains
        load u, ARGS+RANDOMIZER_ADDR
        set v, n
        call link, fetch
.scope root_at=sibling index_high=left index_low=right
        set root_at, digest_at
        set digest_at, SCRATCH
        beq xmss, 0, verify_message
        load index_high, ARGS+MESSAGE_INDEX_HI
        load index_low, ARGS+MESSAGE_INDEX_LO
verify_message:
        move n, input, ram RANDOMIZER
        call link2, digest
.end
verify_chains:
        load u, ARGS+OTS_ADDR
        set v, ots_bytes
        call link, fetch
        move n, ram digest_at, digest 0
        put dispatch, DIGIT_TO_END
        set v, height
        call link, times_n
        set path_bytes, v
        call link, gather
        set v, path_bytes
        load u, ARGS+PATH_ADDR
        call link, fetch
        set sibling, SCRATCH
verify_climb:
        move n, input, ram SCRATCH
        call link, climb
        bne node, 1, verify_climb
output_current:
        move n, ram CURRENT, output
        put end, 0
.end

; Runs COUNT chains. Each input record starts with a descriptor: the chain, `from` and `to`.
.scope count=s0 first_invalid=left first_derived=right step_limit=width result_at=record
chains: get t, features
        and t, t, HAS_SIGNER
        beq variant, 0, chains_setup
        beq t, 0, bad_command
chains_setup:
        call link2, setup
        load leaf, ARGS+LEAF
        call link, enter_leaf
        load count, ARGS+COUNT
        sub t, count, 1
        bge t, MOST_CHAINS, bad_length
        set v, count
        call link, times_n
        beq variant, 0, chains_fetch
        move n, ram ARGS+SEED, cores CORE_RIGHT
        set v, 0
chains_fetch:
        shl t, count, 2
        add v, v, t
        load u, ARGS+DATA_ADDR
        call link, fetch
        shl first_invalid, ends, 13     ; the descriptor of chain p
        wide first_derived, 0xfffd0000  ; RANDOMIZER_CHAIN, in a descriptor
        load t, ARGS+W
        set step_limit, 1
        shl step_limit, step_limit, t
        shl ends, count, 3
        set result_at, 0
chains_next:
        move 1, input, ram SCRATCH
        load v, SCRATCH
        blt v, first_invalid, chains_steps
        bne xmss, 0, bad_operand
        blt v, first_derived, bad_operand
chains_steps:
        and t, v, STEP_TO
        bge t, step_limit, bad_operand
        and u, v, STEP_FROM
        put tag, result_at
        bne variant, 0, chains_seeded
        shl t, t, 8
        blt t, u, bad_operand
        put claim_chain, 0
        move n, input, core CORE_VALUE
        put go_chain, v
        jump chains_sent
chains_seeded:
        bne u, 0, bad_operand
        put claim_chain, 0
        put go_seeded_chain, v|FROM_SEED
chains_sent:
        add result_at, result_at, SLOT
        bne result_at, ends, chains_next
output_batch:
        call link, output_ends
        put end, 0
.end

; Joins COUNT pairs of nodes at the height FLOOR, into the parents from POSITION on. With the variant
; they are in the L-tree of LEAF.
.scope count=s0 position=node result_at=record
joins:  call link2, setup
        set width, leaves
        beq variant, 0, joins_level
        beq xmss, 0, bad_parameters
        load leaf, ARGS+LEAF
        call link, enter_leaf
        set width, L_TREE_WIDTH
joins_level:
        load count, ARGS+COUNT
        sub t, count, 1
        bge t, MOST_JOINS, bad_length
        load level, ARGS+FLOOR
        bge level, WORD_BITS, bad_operand
        shr width, width, level
        shr width, width, 1             ; the parents on their level
        load position, ARGS+POSITION
        bge position, width, bad_operand
        sub t, width, position
        blt t, count, bad_operand
        add v, count, count
        call link, times_n
        load u, ARGS+DATA_ADDR
        call link, fetch
        shl ends, count, 3
        set result_at, 0
joins_next:
        put tag, result_at
        beq xmss, 0, joins_lms
        put claim_any, 0
        move n, input, core CORE_VALUE
        move n, input, core CORE_RIGHT
        move 1, reg position, core CORE_ADDRESS+TREE_INDEX_WORD
        beq variant, 0, joins_tree
        put go_l_join, level
        jump joins_sent
joins_tree:
        put go_tree_join, level
        jump joins_sent
joins_lms:
        move 4, ram ARGS+IDENTIFIER, stream
        add t, width, position
        move 1, reg t, stream
        put half, D_INTR
        move n, input, stream
        move n, input, stream
.sha256
        set v, node_bits
.both
        call link, finish
joins_sent:
        add position, position, 1
        add result_at, result_at, SLOT
        bne result_at, ends, joins_next
        jump output_batch
.end
