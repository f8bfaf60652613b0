; Streams, leaves and joins: what the commands of both schemes are made of.

; Streams v as XMSS's domain prefix, or from `integer` as 32 bytes.
domain: bne n, 32, last_word
integer:
        move 4, reg zero, stream
        move 1, reg zero, stream
        move 1, reg zero, stream
        move 1, reg zero, stream
last_word:
        move 1, reg v, stream
        jump link

; Hashes the message under RANDOMIZER into SCRATCH: Q of RFC 8554, algorithm 3, or H_msg of RFC 8391,
; algorithm 12. XMSS takes three more arguments, which the scope of `digest_xmss` names.
.scope prefix_bytes=left message_bytes=right unused_bytes=sibling
digest: put tag, SCRATCH
        bne xmss, 0, digest_xmss
        move 4, ram context|IDENTIFIER, stream
        move 1, reg leaf, stream
        put half, D_MESG
        move n, ram RANDOMIZER, stream
        add prefix_bytes, n, LMS_PREFIX_BYTES
digest_message:
        call link, data_length
        set message_bytes, v
        beq v, 0, digest_tail
        load u, ARGS+DATA_ADDR
        call link, fetch
        shr t, message_bytes, 2
        beq t, 0, digest_tail
        move t, input, stream
digest_tail:
        set v, mark
        and t, message_bytes, 3
        beq t, 0, digest_pad
        move 1, input, ram TAG
        shl u, t, 3
        shr v, mark, u
        sub unused_bytes, zero, 1
        shr unused_bytes, unused_bytes, u ; the bytes beyond the message
        load u, TAG
        or u, u, unused_bytes
        xor u, u, unused_bytes
        or v, v, u
        bne xmss, 0, digest_pad
        blt t, 2, digest_pad
        move 1, reg v, stream           ; the shifted stream still holds the mark
        set v, 0
digest_pad:
.sha256
        move 1, reg v, stream
        add v, prefix_bytes, message_bytes
        shl v, v, 3
        move fill, reg zero, stream
.both
        move 1, reg v, stream_end
        jump link2
.end
.scope root_at=sibling index_high=left index_low=right
digest_xmss:
        set v, DOMAIN_H_MSG
        call link, domain
        move n, ram RANDOMIZER, stream
        move n, ram root_at, stream
        move 4, reg zero, stream
        set v, H_MSG_PREFIX_BYTES_N24
        bne n, 32, digest_index
        move 1, reg zero, stream
        move 1, reg zero, stream
        set v, H_MSG_PREFIX_BYTES_N32
digest_index:
        move 1, reg index_high, stream
        move 1, reg index_low, stream
.scope prefix_bytes=index_high
        set prefix_bytes, v
        jump digest_message
.end
.end

; Checks `leaf`, waits for the cores, and tells them of it.
enter_leaf:
        bge leaf, leaves, bad_operand
        shl t, xmss, 3
        put sync, ALL_CORES
        move 1, reg leaf, cores t|CORE_ID+LEAF_WORD ; for XMSS, t turns CORE_ID into CORE_ADDRESS
        jump link

; Computes the node of `leaf` from the seed, into CURRENT.
make_leaf:
        put sync, ALL_CORES
        move n, ram context|SEED, cores CORE_RIGHT
        beq xmss, 0, make_lms_leaf
        move 1, reg leaf, cores CORE_ADDRESS+LEAF_WORD
        put dispatch, SEED_TO_END
        add node, leaves, leaf
        set width, leaves
        set level, 0
        put sync, DISPATCHER            ; a join would overwrite a core's copy of the seed
        jump l_tree
make_lms_leaf:
        move 1, reg leaf, cores CORE_ID+LEAF_WORD
        put dispatch, SEED_TO_END
; Turns the ends of the chains, as they arrive, into the node of `leaf`. LMS hashes them into the
; one-time public key K (RFC 8554, algorithm 1).
gather: add node, leaves, leaf
        set width, leaves
        set level, 0
        bne xmss, 0, l_tree
        set t, 0
        get u, features
        bge u, HAS_SPARE_CORE, gather_from
        put sync, ALL_CORES             ; the stream's core runs chains too
gather_from:                            ; the ends are in the slots from t to `ends`
        put tag, CURRENT
        move 4, ram context|IDENTIFIER, stream
        move 1, reg leaf, stream
        put half, D_PBLC
.sha256
        add v, ots_bytes, LMS_PREFIX_BYTES
        shl v, v, 3
.both
gather_end:
        move n, ram t, stream
        add t, t, SLOT
        bne t, ends, gather_end
.sha256
        move 1, reg mark, stream
        move fill, reg zero, stream
        move 1, reg v, stream_end
        add v, n, LMS_PREFIX_BYTES
        shl v, v, 3
.keccak
        move 1, reg mark, stream_end
.both
        set left, CURRENT
; Hashes the one-time public key at `left` into its leaf (RFC 8554, section 5.3).
lms_leaf:
        move 4, ram context|IDENTIFIER, stream
        move 1, reg node, stream
        put half, D_LEAF
        move n, ram left, stream
; Pads a stream that ends on a word. For SHA-256, v is its length in bits.
finish:
.sha256
        move 1, reg mark, stream
        move fill, reg zero, stream
        move 1, reg v, stream_end
.keccak
        move 1, reg mark, stream_end
.both
        jump link

; Compresses the ends of the chains into a leaf (RFC 8391, algorithm 8). Each join replaces its left
; input, so an odd node is already in place for the next level.
.scope position=t distance=u input_height=v first_end=sibling
l_tree: set first_end, 0
l_tree_from:                            ; the leaf takes the slot `first_end`
        set distance, SLOT              ; from a join's left input to its right
        set input_height, 0
        add right, first_end, SLOT
l_level:
        set left, first_end
        set position, 0
l_join: await left
        await right
        put claim_any, 0
        move n, ram left, core CORE_VALUE
        move n, ram right, core CORE_RIGHT
        move 1, reg position, core CORE_ADDRESS+TREE_INDEX_WORD
        put tag, left
        put go_l_join, input_height
        add position, position, 1
        add left, right, distance
        add right, left, distance
        blt right, ends, l_join
        add distance, distance, distance
        add input_height, input_height, 1
        add right, first_end, distance
        blt right, ends, l_level
        jump link
.end

; Joins CURRENT with the node at `sibling`, and moves `node`, `width` and `level` up to the parent.
; That is one step of RFC 8554, algorithm 6a, or of RFC 8391, algorithm 13.
climb:  set left, CURRENT
        set right, sibling
        and t, node, 1
        beq t, 0, climb_up
        set left, sibling
        set right, CURRENT
climb_up:
        shr node, node, 1
        shr width, width, 1
        set v, level
        add level, level, 1
        put tag, CURRENT
        bne xmss, 0, climb_xmss
        move 4, ram context|IDENTIFIER, stream
        move 1, reg node, stream
        put half, D_INTR
        move n, ram left, stream
        move n, ram right, stream
.sha256
        set v, node_bits
.both
        jump finish
climb_xmss:
        xor t, node, width
        await zero
        put claim_any, 0
        move n, ram left, core CORE_VALUE
        move n, ram right, core CORE_RIGHT
        move 1, reg t, core CORE_ADDRESS+TREE_INDEX_WORD
        put go_tree_join, v
        jump link

; Outputs the values of the slots below `ends`.
output_ends:
        set t, 0
output_end:
        move n, ram t, output
        add t, t, SLOT
        bne t, ends, output_end
        jump link
