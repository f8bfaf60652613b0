/* A 64 KiB boot ROM that runs one static x86-64 Linux program on an emulated PC with no system.

   The emulator has already put the program's segments and its first stack in RAM. This enters
   long mode, turns on the vector registers, and answers the few system calls that a
   single-threaded Rust test makes. The program runs in ring 0 with interrupts off, so an
   exception resets the CPU, which ends the run.

   The assembler is given these addresses: BASE of the image, its ENTRY and STACK, and HEAP and
   MAPS, which brk and mmap hand out. */
        .intel_syntax noprefix

        .set ROM, 0xffff0000
        .set TABLES, 0x1000             /* three pages of page tables */
        .set NEXT_MAP, 0x5000
        .set CONSOLE, 0xe9              /* Bochs copies this port to its standard output */
        .set SHUTDOWN, 0x8900

        .text
        .code16
rom:    lgdtd cs:[gdt_pointer - rom]
        mov eax, cr0
        or al, 1
        mov cr0, eax
        .byte 0x66, 0xea                /* a far jump with a 32-bit offset */
        .long ROM + protected - rom
        .word 8

        .code32
protected:
        mov ax, 24
        mov ds, ax
        mov es, ax
        mov ss, ax
        /* Bochs loads the image as one run of host memory, but gives guest pages their host memory
           on first use. The two agree only if the image's pages are used first, and in order. */
        mov eax, BASE
1:      mov cl, [eax]
        add eax, 0x1000
        cmp eax, HEAP
        jne 1b
        /* The first GiB, mapped to itself in 2 MiB pages. */
        mov dword ptr [TABLES], TABLES + 0x1003
        mov dword ptr [TABLES + 0x1000], TABLES + 0x2003
        xor ecx, ecx
1:      mov eax, ecx
        shl eax, 21
        or eax, 0x83
        mov [TABLES + 0x2000 + 8 * ecx], eax
        inc ecx
        cmp ecx, 512
        jne 1b
        /* Go on from a copy at address 0x10000, which those pages cover. */
        mov esi, ROM
        mov edi, 0x10000
        mov ecx, end - rom
        rep movsb
        lgdt [0x10000 + copied_gdt_pointer - rom]
        mov eax, 0x10000 + copied - rom
        jmp eax
copied: mov eax, TABLES
        mov cr3, eax
        mov eax, 0x40620                /* PAE, OSFXSR, OSXMMEXCPT, OSXSAVE */
        mov cr4, eax
        mov ecx, 0xc0000080             /* EFER: long mode and SYSCALL */
        mov eax, 0x101
        xor edx, edx
        wrmsr
        mov eax, 0x80000023             /* paging, a native FPU, protection */
        mov cr0, eax
        ljmp 16, 0x10000 + long_mode - rom

        .code64
long_mode:
        xor ecx, ecx
        mov eax, 0xe7                   /* XCR0: x87, SSE, AVX and the three AVX-512 states */
        xsetbv
        mov ecx, 0xc0000082             /* LSTAR */
        lea eax, [rip + system_call]
        wrmsr
        mov ecx, 0xc0000081             /* STAR: the code segment that SYSCALL loads */
        xor eax, eax
        mov edx, 16
        wrmsr
        mov qword ptr [NEXT_MAP], MAPS
        mov esp, STACK
        xor edx, edx
        mov eax, ENTRY
        jmp rax

        .macro on number, handler
        cmp eax, \number
        je \handler
        .endm

/* rax holds the call and then the result, and rcx the return address. Only they and r11 may
   change, and the stack below rsp belongs to the caller. */
system_call:
        on 1, write
        on 7, succeed                   /* poll */
        on 9, mmap
        on 10, succeed                  /* mprotect */
        on 11, succeed                  /* munmap */
        on 12, brk
        on 13, succeed                  /* rt_sigaction */
        on 14, succeed                  /* rt_sigprocmask */
        on 56, no_threads               /* clone */
        on 131, succeed                 /* sigaltstack */
        on 158, set_thread_pointer      /* arch_prctl */
        on 228, clock                   /* clock_gettime */
        on 231, exit
        on 318, random                  /* getrandom */
        mov rax, -38                    /* ENOSYS */
        jmp rcx

succeed:
        xor eax, eax
        jmp rcx

no_threads:
        mov rax, -11                    /* EAGAIN: the test harness then stays on this thread */
        jmp rcx

write:  xor r11d, r11d
1:      cmp r11, rdx
        je 2f
        mov al, [rsi + r11]
        out CONSOLE, al
        inc r11
        jmp 1b
2:      mov rax, rdx
        jmp rcx

/* Memory is never handed out twice, so it is still zero. */
mmap:   mov rax, [NEXT_MAP]
        lea r11, [rax + rsi + 0xfff]
        and r11, -0x1000
        mov [NEXT_MAP], r11
        jmp rcx

/* The break never moves, so the allocator takes everything from mmap. Only the C library's first
   allocation, for thread-local storage, needs an answer here. */
brk:    mov eax, HEAP
        lea r11, [rdi - HEAP]
        cmp r11, 0x10000
        cmovb rax, rdi
        jmp rcx

clock:  mov qword ptr [rsi], 0
        mov qword ptr [rsi + 8], 0
        jmp succeed

random: mov rax, rsi                    /* the buffer keeps its bytes; nothing here is secret */
        jmp rcx

set_thread_pointer:
        mov r11, rcx
        mov [NEXT_MAP + 8], rdx
        mov ecx, 0xc0000100             /* FS base */
        mov eax, esi
        xor edx, edx
        wrmsr
        mov rdx, [NEXT_MAP + 8]
        xor eax, eax
        jmp r11

exit:   mov dx, CONSOLE
        lea rsi, [rip + passed]
        mov ecx, shutdown - passed
        test edi, edi
        jnz 1f
        rep outsb
1:      mov dx, SHUTDOWN
        lea rsi, [rip + shutdown]
        mov ecx, 8
        rep outsb
        hlt

passed: .ascii "exit status 0\n"
shutdown:
        .ascii "Shutdown"

        .balign 8
gdt:    .quad 0
        .quad 0x00cf9b000000ffff        /* 8: 32-bit code */
        .quad 0x00af9b000000ffff        /* 16: 64-bit code */
        .quad 0x00cf93000000ffff        /* 24: data */
gdt_pointer:
        .word 31
        .long ROM + gdt - rom
copied_gdt_pointer:
        .word 31
        .long 0x10000 + gdt - rom
end:

        .code16
        .org 0xfff0                     /* the reset vector */
        jmp rom
        .org 0x10000
