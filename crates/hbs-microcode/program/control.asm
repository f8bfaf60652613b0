; The three entry points, the choice of a command, and its parameters.

        jump command
        jump stopped
wipe:   get zero, zero
        clear
        get u, ram_words
wipe_memory:
        move 8, reg zero, ram t
        add t, t, SLOT
        bne t, u, wipe_memory
wipe_cores:
        move 8, reg zero, cores v
        add v, v, SLOT
        bne v, CORE_WORDS, wipe_cores
        move 8, reg zero, digest 0
.sha256
        wide t, 0x6a09e667              ; the initial hash value of FIPS 180-4, section 5.3.3
        move 1, reg t, cores CORE_IV
        wide t, 0xbb67ae85
        move 1, reg t, cores CORE_IV+1
        wide t, 0x3c6ef372
        move 1, reg t, cores CORE_IV+2
        wide t, 0xa54ff53a
        move 1, reg t, cores CORE_IV+3
        wide t, 0x510e527f
        move 1, reg t, cores CORE_IV+4
        wide t, 0x9b05688c
        move 1, reg t, cores CORE_IV+5
        wide t, 0x1f83d9ab
        move 1, reg t, cores CORE_IV+6
        wide t, 0x5be0cd19
        move 1, reg t, cores CORE_IV+7
        wide mark, 0x80000000
.keccak
        wide mark, 0x1f000000
.both
stopped:
        put dma_address, 0              ; waits for the last answer
        put end, 0

bad_command:    put fail, Fault.Command
bad_parameters: put fail, Fault.Parameters
bad_length:     put fail, Fault.Length
bad_operand:    put fail, Fault.Operand

.scope opcode=t
command:
        get opcode, command
        and variant, opcode, VARIANT_BIT
        and opcode, opcode, OPCODE_MASK
        set context, ARGS
        beq opcode, Opcode.Verify, verify
        beq opcode, Opcode.Hash, hash
        beq opcode, Opcode.Chains, chains
        beq opcode, Opcode.Joins, joins
        get u, features
        and u, u, HAS_SIGNER
        beq u, 0, bad_command
        jump seed_command
.end

; Checks the tree at `context`, derives its sizes, and tells the cores about it.
setup:  load xmss, context|SCHEME
        bge xmss, 2, bad_parameters
        get t, features
        shr t, t, xmss
        and t, t, 1
        beq t, 0, bad_parameters
        load height, context|HEIGHT
        get t, max_height
        sub u, height, 1
        bge u, t, bad_parameters
        set leaves, 1
        shl leaves, leaves, height
        load n, context|N
.scope mode=u
        set mode, xmss
        beq n, 32, setup_width
        bne n, 24, bad_parameters
        or mode, mode, MODE_N24
setup_width:                            ; v = p, the number of chains (RFC 8554, appendix B)
        load t, context|W
        bne t, 4, setup_other_width
        or mode, mode, MODE_W4
        add v, n, n
        add v, v, 3
setup_sizes:
        put mode, mode
        shl ends, v, 3
        add ots_bytes, ends, ends       ; p n, from 8 p
        add ots_bytes, ots_bytes, ends
        bne n, 32, setup_cores
        add ots_bytes, ots_bytes, ends
setup_cores:
.sha256
        shl node_bits, n, 4
        add node_bits, node_bits, LMS_PREFIX_BITS
.both
        move 8, ram context|IDENTIFIER, cores CORE_ID
        beq xmss, 0, setup_done
        move 4, ram context|LAYER, cores CORE_ADDRESS
.sha256
        bne n, 32, setup_done
        set v, DOMAIN_PRF               ; the first block of every PRF under PUB_SEED
        call link, integer
        put tag, SCRATCH
        move 8, ram context|IDENTIFIER, stream_end
        move 8, ram SCRATCH, cores CORE_MIDSTATE
.both
setup_done:
        jump link2
setup_other_width:
        bne xmss, 0, bad_parameters
        bne t, 8, setup_narrow
        or mode, mode, MODE_W8
        add v, n, 2
        jump setup_sizes
setup_narrow:
        shl v, n, 2
        bne t, 2, setup_one_bit
        or mode, mode, MODE_W2
        add v, v, 5
        jump setup_sizes
setup_one_bit:
        bne t, 1, bad_parameters
        add v, v, v
        add v, v, 8
        bne n, 32, setup_sizes
        add v, v, 1
        jump setup_sizes
.end

; v = v * n
times_n:
        shl t, v, 3
        add v, t, t
        add v, v, t
        bne n, 32, return
        add v, v, t
return: jump link

; Starts to fetch v bytes from the address u.
fetch:  put dma_address, u
        sub v, v, 1
        put dma_last, v
        jump link

; v = DATA_LEN, if it is below 2^28.
data_length:
        load v, ARGS+DATA_LEN
.sha256
        shr t, mark, 3
.keccak
        wide t, 0x10000000
.both
        bge v, t, bad_length
        jump link
